import type { IncomingMessage } from "node:http"
import type { Duplex } from "node:stream"
import { type WebSocket, WebSocketServer } from "ws"
import { CLOSE, VERSION } from "../protocol.ts"
import { type Feed, type FeedOptions, type FeedSource, resolveFeedLimits, type SourceFailed } from "./api.ts"
import { encode } from "./changes.ts"
import { Drafts } from "./drafts.ts"
import { mount, originGuardOf, refuseUpgrade, targetOf } from "./guard.ts"
import { subscribeSink } from "./history.ts"
import { Hub } from "./hub.ts"
import { closeSocket, Peer } from "./peer.ts"
import { answerRequests } from "./requests.ts"
import { Searcher } from "./search.ts"
import { Sight } from "./sight.ts"
import { memoryOf, treeOf } from "./source.ts"
import { followStore } from "./stored.ts"

/** What to do with a socket, once it is open. */
type Welcome = (socket: WebSocket) => void

const turnAway =
  (code: number, reason: string): Welcome =>
  (socket) =>
    void closeSocket(socket, code, reason)

/** At its end, a feed waits this long for open requests, and as long again for snapshots that are on their way. */
const LAST_WORDS_MS = 2000

function briefly(work: Promise<unknown>): Promise<unknown> {
  let timer: NodeJS.Timeout
  const late = new Promise((resolve) => (timer = setTimeout(resolve, LAST_WORDS_MS)))
  return Promise.race([work, late]).finally(() => clearTimeout(timer))
}

function check(source: FeedSource, options: FeedOptions): void {
  if (!["subscribe", "follow"].some((method) => method in Object(source))) {
    throw new TypeError("The source of a feed is a Rollcall, or the reader of a store.")
  }
  if (typeof options?.authorize !== "function") {
    throw new TypeError(
      'A feed needs `authorize`, which says who may see what: () => ({ roots: "all" }) admits anyone.',
    )
  }
  if (options.drafts === true && options.transcripts !== true) {
    throw new TypeError("The option `drafts` needs `transcripts`, since clients get drafts by watching a transcript.")
  }
}

/** A feed, and a promise of how the first reading of its source went. */
export function startFeed(source: FeedSource, options: FeedOptions): [Feed, Promise<SourceFailed | void>] {
  check(source, options)
  const { authorize, server, path = "/rollcall", includeAppOwned = false, onError } = options
  const limits = resolveFeedLimits(options.limits)
  const { bufferedBytes, heartbeatMs, messageBytes, pruneCheckMs } = limits
  const guard = originGuardOf(options)
  const unmount = server && mount(server, path, handleUpgrade)
  const sockets = new WebSocketServer({ noServer: true, maxPayload: messageBytes })
  const undecided = new Set<Duplex>()
  const lastAnswers = new Set<() => Promise<unknown>>()
  const life = new AbortController()
  const { signal } = life
  // A failure of `onError` has nowhere to go, and must not end a batch.
  const report = (error: unknown): void => void (async () => onError?.(error))().catch(() => {})
  const drafts = options.drafts === true ? new Drafts() : undefined
  const hub = new Hub(source, limits, report, drafts)
  const transcript = options.transcripts === true ? source.transcript?.bind(source) : undefined

  const tree = treeOf(source)
  const stopEvents = "subscribe" in tree ? subscribeSink(tree, hub) : undefined
  const loaded =
    "subscribe" in tree
      ? Promise.resolve()
      : followStore(tree, hub, { memory: memoryOf(source), pruneCheckMs, signal, report })
  const stopItems = options.items ? source.onItem?.((event) => hub.history.addItem(event)) : undefined
  const hearsAllItems = stopItems !== undefined && "subscribe" in tree
  const searched = (transcript || stopItems) && { history: hub.history, transcript, hearsAllItems }
  const stopDrafts = drafts
    ? [source.onDelta?.((delta) => drafts.addDelta(delta)), source.onTranscript?.((event) => drafts.addItem(event))]
    : []
  const stopTrips = source.onGuard?.((trip) => hub.overview.addTrip(trip))
  // Pongs that came while this process was busy are read first.
  const heartbeat = setInterval(() => setImmediate(() => hub.beat()), heartbeatMs).unref()

  async function decide(request: IncomingMessage, link: Duplex): Promise<Welcome> {
    const { query } = targetOf(request)
    const access = await authorize(request)
    // A browser shows its page the code of a close, but not the status of a failed handshake.
    if (!access) return turnAway(CLOSE.refused, "Not authorized.")
    if ((query.get("version") ?? `${VERSION}`) !== `${VERSION}`) {
      return turnAway(CLOSE.wrongVersion, `This server speaks version ${VERSION}.`)
    }
    const sight = new Sight(access.roots, query.get("root"), report)
    const stopper = access.canStop === true ? source.stop?.bind(source) : undefined
    const stop = stopper && ((id: string) => stopper(id, { includeAppOwned }))
    const send = access.canSend === true ? source.send?.bind(source) : undefined
    const wantsOverview = query.get("overview") === "1"
    const seq = /^\d+$/.test(query.get("seq") ?? "") ? Number(query.get("seq")) : -1
    await loaded
    const lacksOverview = wantsOverview && hub.isCurrent && !(await hub.overview.keepFor(link))
    if (!hub.isCurrent || lacksOverview) return turnAway(CLOSE.unavailable, "The store is away.")
    return (socket) => {
      const client = { peer: new Peer(socket, bufferedBytes, report), sight, wantsOverview }
      const leave = {
        canStop: stop !== undefined,
        canSend: send !== undefined,
        hasTranscripts: transcript !== undefined,
        canSearch: searched !== undefined,
      }
      client.peer.reply(encode({ type: "hello", version: VERSION, ...leave, heartbeatMs, messageBytes }))
      hub.join(client, { stream: query.get("stream"), seq })
      const searcher = searched && new Searcher(searched, sight, limits, report)
      const answerLast = answerRequests({ client, hub, source, stop, send, transcript, searcher, limits, report })
      lastAnswers.add(answerLast)
      socket.once("close", () => lastAnswers.delete(answerLast))
    }
  }

  function handleUpgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    if (signal.aborted) return refuseUpgrade(socket, 503, "The feed is closed.")
    const problem = guard(request)
    if (problem !== undefined) {
      report(new Error(problem))
      return refuseUpgrade(socket, 403, problem)
    }
    undecided.add(socket)
    socket.on("error", () => {}).once("close", () => undecided.delete(socket))
    decide(request, socket)
      .catch((error) => {
        report(error)
        return turnAway(CLOSE.failed, "The server failed to authorize.")
      })
      .then((welcome) => {
        if (!undecided.delete(socket)) return
        // On a message that is too long or a broken frame, `ws` closes the socket itself.
        sockets.handleUpgrade(request, socket, head, (opened) => welcome(opened.on("error", () => {})))
      })
      .catch((error) => {
        report(error)
        socket.destroy()
      })
  }

  async function close(): Promise<void> {
    life.abort()
    clearInterval(heartbeat)
    unmount?.()
    for (const socket of undecided) socket.destroy()
    undecided.clear()
    // A client's Stop may be what ended the work, and so the feed.
    if (lastAnswers.size > 0) await briefly(Promise.all([...lastAnswers].map((answerLast) => answerLast())))
    for (const undo of [stopEvents, stopItems, stopTrips, ...stopDrafts]) undo?.()
    await hub.overview.close()
    await briefly(hub.end())
    await Promise.all([...sockets.clients].map((socket) => closeSocket(socket, CLOSE.goingAway, "The feed is closed.")))
  }

  let closing: Promise<void> | undefined
  return [{ handleUpgrade, clients: () => hub.size, close: () => (closing ??= close()) }, loaded]
}

/** Serves a tree over WebSocket, on the app's own server. It records runs, and items if asked, from this call on. */
export const createFeed = (source: FeedSource, options: FeedOptions): Feed => startFeed(source, options)[0]
