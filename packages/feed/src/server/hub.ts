// Passes a source's changes on to every client, a batch at a time.

import type { SubagentEvent, View } from "@agent-rollcall/core"
import { createHash, randomUUID } from "node:crypto"
import { CLOSE } from "../protocol.ts"
import type { FeedLimits, FeedSource } from "./api.ts"
import {
  batchOf,
  changeMessages,
  encode,
  entryMessages,
  type FeedChange,
  inTurn,
  Ring,
  snapshotMessages,
  TICK_MS,
} from "./changes.ts"
import type { Drafts } from "./drafts.ts"
import { History, type RunsById, type Sink } from "./history.ts"
import { type EntriesByRoot, Overview } from "./overview.ts"
import { type Client, closeSocket } from "./peer.ts"
import type { Sight } from "./sight.ts"
import { Watches } from "./watches.ts"

const LONGEST_BATCH = 50_000

/** Where a client left off. */
export interface ResumePoint {
  readonly stream: string | null
  readonly seq: number
}

export class Hub implements Sink {
  readonly history: History
  readonly overview: Overview
  readonly watches: Watches
  /** False until the source has been read, and while it cannot be. */
  isCurrent = false
  readonly #limits: FeedLimits
  readonly #drafts: Drafts | undefined
  readonly #clients = new Set<Client>()
  #identity = ""
  #ring: Ring
  /** Null once there are so many that a snapshot takes their place. */
  #unsent: Array<FeedChange> | null = []
  #tick: NodeJS.Timeout | undefined

  constructor(source: FeedSource, limits: FeedLimits, report: (error: unknown) => void, drafts?: Drafts) {
    this.#limits = limits
    this.#drafts = drafts
    this.history = new History(limits)
    this.#ring = new Ring(limits.resumableEvents, 0)
    this.watches = new Watches(source, this.history, limits, drafts)
    this.overview = new Overview(source, {
      onChange: (changes) => this.#sendEntries(changes),
      onFailure: (error) => {
        report(error)
        for (const client of this.#clients) if (client.wantsOverview) turnAway(client)
      },
    })
  }

  get size(): number {
    return this.#clients.size
  }

  reset(view: View, runs?: RunsById): void {
    this.history.reset(view, runs)
    this.#drafts?.meet(view.subagents)
    this.isCurrent = true
    this.#identity = randomUUID()
    this.#ring = new Ring(this.#limits.resumableEvents, view.seq)
    this.#unsent = null
    this.flush()
    this.overview.touchAll()
  }

  apply(event: SubagentEvent): void {
    this.history.apply(event)
    this.#drafts?.follow(event.subagent)
    this.overview.touch(event.subagent.rootId)
    this.#note({ seq: event.seq, rootId: event.subagent.rootId, event })
  }

  forget(rootId: string): void {
    this.overview.forget(rootId)
    this.#drafts?.forget(rootId)
    if (!this.history.roots.has(rootId)) return
    this.watches.forget(rootId)
    this.history.forget(rootId)
    this.#note({ seq: this.history.seq, rootId, event: null })
  }

  /** No client may take a stale tree for a live one. */
  suspend(): void {
    this.flush()
    this.isCurrent = false
    this.#clients.forEach(turnAway)
  }

  join(client: Client, { stream, seq }: ResumePoint): void {
    const { peer, sight } = client
    this.flush()
    this.#clients.add(client)
    peer.socket.once("close", () => {
      this.#clients.delete(client)
      this.watches.endAll(client)
    })
    const canResume = sight.key !== null && stream === this.#streamOf(sight) && seq <= this.history.seq
    const missed = canResume ? this.#ring.after(seq) : undefined
    if (missed === undefined) return this.#sendSnapshot(client)
    const isSeen = (rootId: string) => sight.allows(rootId)
    this.#catchUp(client, changeMessages(missed.filter(({ rootId }) => isSeen(rootId))), isSeen)
  }

  beat(): void {
    this.flush()
    const current = Buffer.from(this.#current())
    for (const client of this.#clients) {
      this.review(client)
      client.peer.ping()
      client.peer.send(current)
    }
  }

  /** Tells each client that it has all there will be. */
  end(): Promise<unknown> {
    this.flush()
    this.watches.close()
    const last = Buffer.from(encode({ type: "current", seq: this.history.seq, isLast: true }))
    for (const { peer } of this.#clients) peer.send(last)
    return Promise.all([...this.#clients].map(({ peer }) => peer.handedOver()))
  }

  /** Asks a function about every root again, since a quiet root has no event to prompt that. */
  review(client: Client): void {
    if (client.sight.key !== null) return
    this.flush()
    if (client.sight.among(this.#rootIdsFor(client)) === undefined) this.#sendSnapshot(client)
  }

  flush(): void {
    const changes = this.#unsent
    clearTimeout(this.#tick)
    this.#tick = undefined
    this.#unsent = []
    if (changes?.length === 0) return
    const messagesFor = changes && batchOf(changes, this.#limits.bufferedBytes / 2)
    const forgotten = changes?.filter(({ event }) => event === null) ?? []
    for (const client of this.#clients) {
      const messages = messagesFor?.(client.sight)
      if (messages === undefined) this.#sendSnapshot(client)
      else for (const message of messages) client.peer.send(message)
      for (const { rootId } of forgotten) this.#forgetIfGone(client, rootId)
    }
  }

  #sendEntries(changes: EntriesByRoot): void {
    this.flush()
    const shared = new Map<string, ReadonlyArray<Buffer>>()
    for (const client of this.#clients) {
      if (!client.wantsOverview) continue
      const seen = client.sight.among(changes.keys())
      const rootIds = [...(seen ?? [])]
      const key = JSON.stringify(rootIds)
      const entries = () => rootIds.flatMap((rootId) => changes.get(rootId) ?? [])
      const messages = shared.get(key) ?? Array.from(entryMessages(entries()), (text) => Buffer.from(text))
      shared.set(key, messages)
      const isBurst = messages.reduce((bytes, { length }) => bytes + length, 0) > this.#limits.bufferedBytes / 2
      if (seen === undefined || isBurst) this.#sendSnapshot(client)
      else for (const message of messages) client.peer.send(message)
      for (const rootId of changes.keys()) this.#forgetIfGone(client, rootId)
    }
  }

  #rootIdsFor({ wantsOverview }: Client): Iterable<string> {
    const withChildren = this.history.roots.keys()
    return wantsOverview ? new Set([...withChildren, ...this.overview.rootIds()]) : withChildren
  }

  #forgetIfGone({ sight, wantsOverview }: Client, rootId: string): void {
    if (!this.history.roots.has(rootId) && !(wantsOverview && this.overview.has(rootId))) sight.forget(rootId)
  }

  #note(change: FeedChange): void {
    this.#ring.add(change)
    if (this.#clients.size === 0) return
    if (this.#unsent !== null && this.#unsent.push(change) > LONGEST_BATCH) this.#unsent = null
    this.#tick ??= setTimeout(() => this.flush(), TICK_MS)
  }

  #current(): string {
    return encode({ type: "current", seq: this.history.seq })
  }

  /** A client whose rights have changed holds the wrong roots, so its stream is another one. */
  #streamOf({ key }: Sight): string {
    return createHash("sha256").update(`${this.#identity} ${key}`).digest("base64url").slice(0, 22)
  }

  /** It takes the place of all that waits for the client, its watches' output too, so those end. */
  #sendSnapshot(client: Client): void {
    this.watches.endAll(client)
    const seen = client.sight.afresh(this.#rootIdsFor(client))
    const children = this.history.children().filter(({ subagent }) => seen.has(subagent.rootId))
    this.#catchUp(client, snapshotMessages(this.#streamOf(client.sight), children), (rootId) => seen.has(rootId))
  }

  /** The overview has no `seq` to resume from, so it is sent whole. */
  #catchUp({ peer, wantsOverview }: Client, tree: Iterable<string>, isSeen: (rootId: string) => boolean): void {
    const { overview } = this
    const whole = wantsOverview
      ? inTurn([encode({ type: "overview", kinds: overview.kinds })], entryMessages(overview.entries(isSeen)))
      : []
    peer.sendSeries(inTurn(tree, whole, [this.#current()]))
  }
}

const turnAway = ({ peer }: Client): void => void closeSocket(peer.socket, CLOSE.unavailable, "The store is away.")
