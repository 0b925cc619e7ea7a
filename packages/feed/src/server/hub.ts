// Passes a source's changes on to every client, a batch at a time.

import type { SubagentEvent, View } from "@agent-rollcall/core"
import { createHash, randomUUID } from "node:crypto"
import { CLOSE } from "../protocol.ts"
import type { FeedLimits } from "./api.ts"
import { batchOf, changeMessages, encode, type FeedChange, Ring, snapshotMessages } from "./changes.ts"
import { History, type RunsById, type Sink } from "./history.ts"
import { closeSocket, type Peer } from "./peer.ts"
import type { Sight } from "./sight.ts"

/** Events wait this long for each other, so that a client costs at most 50 writes a second. */
const TICK_MS = 20
const LONGEST_BATCH = 50_000

/** Where a client left off. */
export interface ResumePoint {
  readonly stream: string | null
  readonly seq: number
}

export class Hub implements Sink {
  readonly history: History
  /** False until the source has been read, and while it cannot be. */
  isCurrent = false
  readonly #limits: FeedLimits
  readonly #clients = new Map<Peer, Sight>()
  #identity = ""
  #ring: Ring
  /** Null once there are so many that a snapshot takes their place. */
  #unsent: Array<FeedChange> | null = []
  #tick: NodeJS.Timeout | undefined

  constructor(limits: FeedLimits) {
    this.#limits = limits
    this.history = new History(limits)
    this.#ring = new Ring(limits.resumableEvents, 0)
  }

  get size(): number {
    return this.#clients.size
  }

  reset(view: View, runs?: RunsById): void {
    this.history.reset(view, runs)
    this.isCurrent = true
    this.#identity = randomUUID()
    this.#ring = new Ring(this.#limits.resumableEvents, view.seq)
    this.#unsent = null
    this.flush()
  }

  apply(event: SubagentEvent): void {
    this.history.apply(event)
    this.#note({ seq: event.seq, rootId: event.subagent.rootId, event })
  }

  forget(rootId: string): void {
    if (!this.history.roots.has(rootId)) return
    this.history.forget(rootId)
    this.#note({ seq: this.history.seq, rootId, event: null })
  }

  /** No client may take a stale tree for a live one. */
  suspend(): void {
    this.flush()
    this.isCurrent = false
    for (const { socket } of this.#clients.keys()) void closeSocket(socket, CLOSE.unavailable, "The store is away.")
  }

  join(peer: Peer, sight: Sight, { stream, seq }: ResumePoint): void {
    this.flush()
    this.#clients.set(peer, sight)
    peer.socket.once("close", () => this.#clients.delete(peer))
    const canResume = sight.key !== null && stream === this.#streamOf(sight) && seq <= this.history.seq
    const missed = canResume ? this.#ring.after(seq) : undefined
    if (missed === undefined) return this.#sendSnapshot(peer, sight)
    peer.sendSeries(changeMessages(missed.filter(({ rootId }) => sight.allows(rootId))))
    peer.send(this.#current())
  }

  beat(): void {
    this.flush()
    const current = this.#current()
    for (const [peer, sight] of this.#clients) {
      this.review(peer, sight)
      peer.ping()
      peer.send(current)
    }
  }

  /** Asks a function about every root again, since a quiet root has no event to prompt that. */
  review(peer: Peer, sight: Sight): void {
    if (sight.key !== null) return
    this.flush()
    if (sight.among(this.history.roots.keys()) === undefined) this.#sendSnapshot(peer, sight)
  }

  flush(): void {
    const changes = this.#unsent
    clearTimeout(this.#tick)
    this.#tick = undefined
    this.#unsent = []
    if (changes?.length === 0) return
    const messagesFor = changes && batchOf(changes, this.#limits.bufferedBytes / 2)
    const forgotten = changes?.filter(({ event }) => event === null) ?? []
    for (const [peer, sight] of this.#clients) {
      const messages = messagesFor?.(sight)
      if (messages === undefined) this.#sendSnapshot(peer, sight)
      else for (const message of messages) peer.send(message)
      for (const { rootId } of forgotten) if (!this.history.roots.has(rootId)) sight.forget(rootId)
    }
  }

  #note(change: FeedChange): void {
    this.#ring.add(change)
    if (this.#clients.size === 0) return
    if (this.#unsent !== null && this.#unsent.push(change) > LONGEST_BATCH) this.#unsent = null
    this.#tick ??= setTimeout(() => this.flush(), TICK_MS)
  }

  #current(): Buffer {
    return Buffer.from(encode({ type: "current", seq: this.history.seq }))
  }

  /** A client whose rights have changed holds the wrong roots, so its stream is another one. */
  #streamOf({ key }: Sight): string {
    return createHash("sha256").update(`${this.#identity} ${key}`).digest("base64url").slice(0, 22)
  }

  #sendSnapshot(peer: Peer, sight: Sight): void {
    const seen = sight.afresh(this.history.roots.keys())
    const children = this.history.children().filter(({ subagent }) => seen.has(subagent.rootId))
    peer.sendSeries(snapshotMessages(this.#streamOf(sight), this.history.seq, children))
  }
}
