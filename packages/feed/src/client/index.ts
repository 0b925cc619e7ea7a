// The browser client. It imports no Effect, no Node, and only types of the core.

import type { TranscriptOptions, TranscriptPage } from "@agent-rollcall/core"
import {
  type Entry,
  type FeedChild,
  type Hello,
  type Listed,
  NO_TRANSCRIPTS,
  type Question,
  type Search,
  type ServerMessage,
  VERSION,
} from "../protocol.ts"
import type { ConnectOptions, FeedStatus, LiveTranscript, PanelClient, PanelState, SearchResult } from "./api.ts"
import { Copy, OverviewCopy } from "./copy.ts"
import { hasSameFields } from "./identity.ts"
import { keepConnected } from "./socket.ts"
import { Watch } from "./watch.ts"

export type { Moment, Run, Wait } from "../runs.ts"
export type {
  ChildItems,
  ConnectOptions,
  Draft,
  FeedClient,
  FeedSocket,
  FeedState,
  FeedStatus,
  HostlessRoot,
  LiveTranscript,
  PanelClient,
  PanelState,
  SearchResult,
} from "./api.ts"

function socketUrlOf(url: string | URL): URL {
  const page = (globalThis as { location?: { href: string } }).location?.href
  if (page === undefined && !/^\w+:/.test(String(url))) {
    throw new TypeError("Outside a browser, the URL of a feed must be whole, such as ws://127.0.0.1:3000/rollcall.")
  }
  const target = new URL(url, page)
  if (!/^(ws|http)s?:$/.test(target.protocol)) {
    throw new TypeError(`The URL of a feed starts with ws, wss, http or https, not with ${target.protocol}`)
  }
  target.protocol = target.protocol.replace("http", "ws")
  target.hash = ""
  return target
}

function callEach<A>(listeners: Iterable<(value: A) => void>, value: A): void {
  for (const listener of listeners) {
    try {
      listener(value)
    } catch (error) {
      console.error(error)
    }
  }
}

const errorOf = (message: string, name = "Error"): Error => Object.assign(new Error(message), { name })

/** Follows a feed, and reconnects until `close`. `url` is ws(s), http(s), or in a browser relative to the page. */
export function connectFeed(url: string | URL, options: ConnectOptions = {}): PanelClient {
  const target = socketUrlOf(url)
  const copy = new Copy()
  const overview = new OverviewCopy()
  const listeners = new Set<() => void>()
  const watched = new Map<string, { readonly watch: Watch; readonly told: Set<(now: LiveTranscript) => void> }>()
  const asked = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>()
  let hello: Partial<Hello> = {}
  let hasEnded = false
  let state = stateWith("connecting", 0)
  let requests = 0
  /** Watches read one page at a time, so that they leave the server's limit on open requests to the app. */
  let lastPage: Promise<unknown> = Promise.resolve()
  /** Where to resume. `seq` also passes the events of roots that this client does not see. */
  let stream = ""
  let seq = 0
  /** A snapshot takes effect only once it is whole, and so does an overview. */
  let arriving: { readonly stream: string; readonly children: Array<FeedChild> } | undefined
  let listing: { readonly kinds: ReadonlyArray<keyof Listed>; readonly entries: Array<Entry> } | undefined

  function stateWith(status: FeedStatus, asOf: number): PanelState {
    const { canStop = false, canSend = false, hasTranscripts = false } = hello
    return {
      status,
      seq: asOf,
      subagents: copy.subagents,
      canStop,
      canSend,
      hasTranscripts,
      hasEnded,
      ...overview.lists,
    }
  }

  const abilities = () => ({ stop: hello.canStop === true, send: hello.canSend === true })

  function follow(id: string, watch: Watch): void {
    if (state.status !== "live" || arriving) return
    const child = copy.get(id)
    const unknown = child ? undefined : `No subagent has the id ${JSON.stringify(id)}.`
    watch.follow(child, state.hasTranscripts ? unknown : NO_TRANSCRIPTS)
  }

  function show(status: FeedStatus): void {
    if (!hasSameFields(state, stateWith(status, state.seq))) {
      state = stateWith(status, seq)
      callEach(listeners, undefined)
    }
    for (const [id, { watch }] of watched) follow(id, watch)
  }

  function onMessage(message: ServerMessage): void {
    switch (message.type) {
      case "hello":
        hello = message
        // A server of the first release sends no overview, and what another one told is no longer known.
        listing = { kinds: [], entries: [] }
        return copy.allow(abilities())
      case "snapshot":
        arriving = { stream: message.stream, children: [] }
        return watched.forEach(({ watch }) => watch.lose())
      case "children":
        for (const child of message.children) arriving?.children.push(copy.reusing(child))
        return
      case "overview":
        listing = { kinds: message.kinds, entries: [] }
        return
      case "entries":
        if (listing) return message.entries.forEach((entry) => listing?.entries.push(entry))
        overview.apply(message.entries, abilities())
        return show(state.status)
      case "current":
        if (arriving) copy.replace(arriving.children)
        if (listing) overview.replace(listing.kinds, listing.entries, abilities())
        stream = arriving?.stream ?? stream
        seq = message.seq
        arriving = listing = undefined
        hasEnded = message.isLast === true
        return show("live")
      case "events":
        copy.apply(message.events)
        seq = message.events.at(-1)?.seq ?? seq
        return show(state.status)
      case "forgotten":
        copy.forget(message.rootId)
        return show(state.status)
      case "watching":
        return watched.get(message.id)?.watch.begin(message)
      case "output":
        return watched.get(message.id)?.watch.take(message.output)
      case "unwatched":
        return watched.get(message.id)?.watch.refuse(message.message)
      case "result":
        return asked.get(message.request)?.resolve(message.result)
      case "error":
        return asked.get(message.request)?.reject(errorOf(message.message, message.name))
    }
  }

  function leave(status: FeedStatus): void {
    arriving = undefined
    for (const { reject } of asked.values()) reject(new Error("The feed's connection ended before the answer came."))
    show(status)
    for (const { watch } of watched.values()) watch.lose()
  }

  function nextUrl(): string {
    const query = { version: VERSION, root: options.rootId, overview: options.overview ? 1 : undefined, stream, seq }
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) target.searchParams.set(name, `${value}`)
    return target.href
  }

  const onLost = (wasRefused: boolean) => leave(wasRefused ? "refused" : stream ? "reconnecting" : "connecting")
  const socket = keepConnected({ url: nextUrl, onMessage, onLost }, options)

  /** `refusal` is why it must not be sent: a server closes a client whose message it does not know, or is too long. */
  function ask<A>(question: Question | Search, refusal?: Error): Promise<A> {
    const request = ++requests
    return new Promise<A>((resolve, reject) => {
      if (state.status !== "live") throw new Error(`The feed is ${state.status}, not live.`)
      if (refusal) throw refusal
      const text = JSON.stringify({ ...question, request })
      const { messageBytes = Infinity } = hello
      if (new TextEncoder().encode(text).length > messageBytes) {
        throw new RangeError(`The message is longer than the feed's limit of ${messageBytes} bytes.`)
      }
      asked.set(request, { resolve, reject })
      socket.send(text)
    }).finally(() => asked.delete(request))
  }

  async function transcript(id: string, { after, limit }: TranscriptOptions = {}): Promise<TranscriptPage> {
    const isValid = typeof (after ?? "") === "string" && (limit === undefined || Number.isFinite(limit))
    if (!isValid) throw new TypeError("`after` is the `next` of a page, and `limit` is a whole number.")
    return ask({ type: "transcript", id, after, limit }, state.hasTranscripts ? undefined : new Error(NO_TRANSCRIPTS))
  }

  async function send(id: string, text: string): Promise<void> {
    if (typeof text !== "string") throw new TypeError("send takes a text.")
    const refusal = state.canSend ? undefined : errorOf("This client may not send anything.", "SendRefused")
    await ask({ type: "send", id, text }, refusal)
  }

  async function search(text: string): Promise<SearchResult> {
    if (typeof text !== "string") throw new TypeError("search takes a text.")
    return hello.canSearch === true || state.status !== "live"
      ? ask({ type: "search", text })
      : { ids: [], partial: [], complete: false }
  }

  function startWatch(id: string) {
    const told = new Set<(now: LiveTranscript) => void>()
    const watch = new Watch({
      tell: (type) => state.status === "live" && socket.send(JSON.stringify({ type, id })),
      readPage(after) {
        const page = lastPage.then(() => transcript(id, { after }))
        lastPage = page.catch(() => {})
        return page
      },
      onChange: (now) => callEach(told, now),
    })
    watched.set(id, { watch, told })
    follow(id, watch)
    return { watch, told }
  }

  return {
    subscribe(listener) {
      const own = () => listener()
      listeners.add(own)
      return () => void listeners.delete(own)
    },
    getState: () => state,
    runs: (id) => copy.runs(id),
    items: (id) => ask({ type: "items", id }),
    stop: (id) => ask({ type: "stop", id }),
    send,
    transcript,
    search,
    watch(id, listener) {
      const { watch, told } = watched.get(id) ?? startWatch(id)
      const own = (now: LiveTranscript) => listener(now)
      told.add(own)
      callEach([own], watch.state)
      return () => {
        if (!told.delete(own) || told.size > 0) return
        watched.delete(id)
        watch.close()
      }
    },
    close() {
      socket.close()
      leave("closed")
    },
  }
}
