// The new items and deltas of the children that clients watch. The source is listened to only while there is a watch.
// Output does not pile up for a slow client: it is left out, and `watching` then tells the client to read again.

import type { Delta, TranscriptEvent, Unsubscribe } from "@agent-rollcall/core"
import { printJson } from "@agent-rollcall/core/internal"
import type { Output } from "../protocol.ts"
import type { FeedLimits, FeedSource } from "./api.ts"
import { encode, TICK_MS } from "./changes.ts"
import type { Drafts } from "./drafts.ts"
import type { History } from "./history.ts"
import type { Client } from "./peer.ts"
import { memoryOf, pollMsOf, treeOf } from "./source.ts"

/** About what a delta's JSON takes besides its text. */
const DELTA_BYTES = 100

interface Watched {
  readonly id: string
  readonly rootId: string
  /** For each, whether it has missed something. */
  readonly clients: Map<Client, boolean>
  unsent: Array<Output>
  bytes: number
}

export class Watches {
  readonly #source: FeedSource
  readonly #history: History
  readonly #drafts: Drafts | undefined
  /** Of one child in one tick. More is a gap. */
  readonly #mostBytes: number
  readonly #children = new Map<string, Watched>()
  readonly #due = new Set<Watched>()
  #subscriptions: ReadonlyArray<Unsubscribe | undefined> = []
  #tick: NodeJS.Timeout | undefined

  constructor(source: FeedSource, history: History, { bufferedBytes }: FeedLimits, drafts: Drafts | undefined) {
    this.#drafts = drafts
    this.#source = source
    this.#history = history
    this.#mostBytes = bufferedBytes / 8
  }

  begin(client: Client, id: string, rootId: string): void {
    const other = this.#children.get(id)
    if (other !== undefined && other.rootId !== rootId) this.#drop(other)
    if (this.#children.size === 0) {
      this.#subscriptions = [
        this.#source.onTranscript?.((event) => this.#addItem(event)),
        this.#source.onDelta?.((delta) => this.#addDelta(delta)),
      ]
    }
    const child = this.#children.get(id) ?? { id, rootId, clients: new Map(), unsent: [], bytes: 0 }
    this.#children.set(id, child)
    child.clients.set(client, true)
    this.#send(child)
  }

  end(client: Client, id: string): void {
    const child = this.#children.get(id)
    if (child?.clients.delete(client) && child.clients.size === 0) this.#drop(child)
  }

  endAll(client: Client): void {
    for (const id of this.#children.keys()) this.end(client, id)
  }

  forget(rootId: string): void {
    for (const child of this.#children.values()) if (child.rootId === rootId) this.#drop(child)
  }

  /** Sends the last output. */
  close(): void {
    this.#flush()
    clearTimeout(this.#tick)
    for (const child of this.#children.values()) this.#drop(child)
  }

  #drop(child: Watched): void {
    this.#children.delete(child.id)
    this.#due.delete(child)
    if (this.#children.size === 0) for (const unsubscribe of this.#subscriptions) unsubscribe?.()
  }

  /** In a store, another root's child may have had this id first. */
  #watched({ subagentId, rootId }: Delta | TranscriptEvent): Watched | undefined {
    const child = this.#children.get(subagentId)
    return child?.rootId === rootId ? child : undefined
  }

  #addItem(event: TranscriptEvent): void {
    const child = this.#watched(event)
    if (child === undefined) return
    const json = printJson(event.item)
    this.#add(child, { item: event.item }, json.startsWith("{") ? Buffer.byteLength(json) : Infinity)
  }

  #addDelta(delta: Delta): void {
    const child = this.#watched(delta)
    if (child === undefined) return
    const { kind, itemId, run, text } = delta
    const last = child.unsent.at(-1)
    const start = last && "delta" in last && last.delta.itemId === itemId && last.delta.kind === kind ? last : undefined
    if (start) child.unsent.pop()
    const bytes = Buffer.byteLength(text) + (start ? 0 : DELTA_BYTES)
    this.#add(child, { delta: { kind, itemId, run, text: (start?.delta.text ?? "") + text } }, bytes)
  }

  #add(child: Watched, output: Output, bytes: number): void {
    child.bytes += bytes
    if (child.bytes <= this.#mostBytes) child.unsent.push(output)
    else child.unsent = []
    this.#schedule(child)
  }

  #schedule(child: Watched): void {
    this.#due.add(child)
    this.#tick ??= setTimeout(() => this.#flush(), TICK_MS)
  }

  #flush(): void {
    const due = [...this.#due]
    clearTimeout(this.#tick)
    this.#tick = undefined
    this.#due.clear()
    for (const child of due) this.#send(child)
  }

  #send(child: Watched): void {
    const { id, rootId, clients, unsent, bytes } = child
    child.unsent = []
    child.bytes = 0
    const message = unsent.length > 0 ? Buffer.from(encode({ type: "output", id, output: unsent })) : undefined
    for (const [client, hasMissed] of clients) {
      const mustWait = client.peer.isBehind || !client.sight.allows(rootId)
      clients.set(client, mustWait)
      if (mustWait) this.#schedule(child)
      else if (hasMissed || bytes > this.#mostBytes) client.peer.send(this.#watching(child))
      else if (message) client.peer.send(message)
    }
  }

  #watching({ id, rootId }: Watched): Buffer {
    const { run = 1, status } = memoryOf(this.#source)?.get?.(id) ?? this.#history.child(id)?.subagent ?? {}
    const freshRun = status === "pending" ? run : run + 1
    const pollMs = pollMsOf(treeOf(this.#source))
    const drafts = this.#drafts?.of(rootId, id, this.#mostBytes)
    return Buffer.from(encode({ type: "watching", id, freshRun, pollMs, ...(drafts && { drafts }) }))
  }
}
