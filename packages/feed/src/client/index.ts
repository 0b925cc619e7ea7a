// The browser client. It imports no Effect, no Node, and only types of the core.

import { type FeedChild, type FeedRequest, type ServerMessage, VERSION } from "../protocol.ts"
import type { ConnectOptions, FeedClient, FeedState, FeedStatus } from "./api.ts"
import { Copy } from "./copy.ts"
import { keepConnected } from "./socket.ts"

export type { Moment, Run, Wait } from "../runs.ts"
export type { ChildItems, ConnectOptions, FeedClient, FeedSocket, FeedState, FeedStatus } from "./api.ts"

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

/** Follows a feed, and reconnects until `close`. `url` is ws(s), http(s), or in a browser relative to the page. */
export function connectFeed(url: string | URL, options: ConnectOptions = {}): FeedClient {
  const target = socketUrlOf(url)
  const copy = new Copy()
  const listeners = new Set<() => void>()
  const asked = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>()
  let state: FeedState = { status: "connecting", seq: 0, subagents: copy.subagents, canStop: false }
  let canStop = false
  let requests = 0
  /** Where to resume. `seq` also passes the events of roots that this client does not see. */
  let stream = ""
  let seq = 0
  /** A snapshot takes effect only once it is whole. */
  let arriving: { readonly stream: string; readonly children: Array<FeedChild> } | undefined

  function show(status: FeedStatus): void {
    const { subagents } = copy
    if (status === state.status && subagents === state.subagents && canStop === state.canStop) return
    state = { status, seq, subagents, canStop }
    for (const listener of listeners) {
      try {
        listener()
      } catch (error) {
        console.error(error)
      }
    }
  }

  function onMessage(message: ServerMessage): void {
    switch (message.type) {
      case "hello":
        canStop = message.canStop
        return
      case "snapshot":
        arriving = { stream: message.stream, children: [] }
        return
      case "children":
        for (const child of message.children) arriving?.children.push(copy.reusing(child))
        return
      case "current":
        if (arriving) copy.replace(arriving.children)
        stream = arriving?.stream ?? stream
        seq = message.seq
        arriving = undefined
        return show("live")
      case "events":
        copy.apply(message.events)
        seq = message.events.at(-1)?.seq ?? seq
        return show(state.status)
      case "forgotten":
        copy.forget(message.rootId)
        return show(state.status)
      case "result":
        return asked.get(message.request)?.resolve(message.result)
      case "error":
        return asked.get(message.request)?.reject(new Error(message.message))
    }
  }

  function leave(status: FeedStatus): void {
    arriving = undefined
    for (const { reject } of asked.values()) reject(new Error("The feed's connection ended before the answer came."))
    show(status)
  }

  function nextUrl(): string {
    const query = { version: VERSION, root: options.rootId, stream, seq }
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) target.searchParams.set(name, `${value}`)
    return target.href
  }

  const onLost = (wasRefused: boolean) => leave(wasRefused ? "refused" : stream ? "reconnecting" : "connecting")
  const socket = keepConnected({ url: nextUrl, onMessage, onLost }, options)

  function ask<A>(type: FeedRequest["type"], id: string): Promise<A> {
    const request = ++requests
    return new Promise<A>((resolve, reject) => {
      if (state.status !== "live") throw new Error(`The feed is ${state.status}, not live.`)
      asked.set(request, { resolve, reject })
      socket.send({ type, request, id })
    }).finally(() => asked.delete(request))
  }

  return {
    subscribe(listener) {
      const own = () => listener()
      listeners.add(own)
      return () => void listeners.delete(own)
    },
    getState: () => state,
    runs: (id) => copy.runs(id),
    items: (id) => ask("items", id),
    stop: (id) => ask("stop", id),
    close() {
      socket.close()
      leave("closed")
    },
  }
}
