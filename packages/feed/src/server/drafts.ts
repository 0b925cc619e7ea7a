// What children are still writing, kept for a client that begins to watch in the middle of it.

import type { Delta, Subagent, TranscriptEvent } from "@agent-rollcall/core"
import type { Draft } from "../client/api.ts"

/** Of a longer one, the end is kept. */
export const KEPT_LENGTH = 16_384
export const MOST_DRAFTS = 256

type Owner = Pick<Delta, "rootId" | "subagentId">

const keyOf = ({ rootId, subagentId }: Owner, kind: string, itemId: string) =>
  JSON.stringify([rootId, subagentId, kind, itemId])

export class Drafts {
  /** The one that has been still the longest comes first. */
  readonly #kept = new Map<string, Owner & Draft>()
  /** By root and child, the latest run of which some text was not heard, or was let go. */
  readonly #missed = new Map<string, Map<string, number>>()

  addDelta(delta: Delta): void {
    const { rootId, subagentId, kind, itemId, run } = delta
    const key = keyOf(delta, kind, itemId)
    const before = this.#kept.get(key)
    const known = before?.run === run ? before : undefined
    const whole = (known?.text ?? "") + delta.text
    const mayLackStart = (known?.mayLackStart ?? this.#hasMissed(delta)) || whole.length > KEPT_LENGTH
    this.#kept.delete(key)
    this.#kept.set(key, { rootId, subagentId, kind, itemId, run, text: whole.slice(-KEPT_LENGTH), mayLackStart })
    for (const [oldest, draft] of this.#kept) {
      if (this.#kept.size <= MOST_DRAFTS) break
      this.#letGo(oldest, draft)
    }
  }

  /** The whole item takes its draft's place. */
  addItem(event: TranscriptEvent): void {
    this.#kept.delete(keyOf(event, event.item.kind, event.item.id))
  }

  /** Takes the children that the feed found when it read its source. Those at work may be in the middle of a text. */
  meet(subagents: ReadonlyArray<Subagent>): void {
    for (const subagent of subagents) {
      const { rootId, id, run, status, cause } = subagent
      if (cause === null && status !== "pending") this.#miss({ rootId, subagentId: id, run })
      this.follow(subagent)
    }
    for (const [key, draft] of this.#kept) {
      if (this.#hasMissed(draft)) this.#kept.set(key, { ...draft, mayLackStart: true })
    }
  }

  /** An item that a run left unfinished never comes. */
  follow({ rootId, id, run, cause }: Subagent): void {
    const firstOpenRun = cause === null ? run : run + 1
    if (firstOpenRun === 1) return
    for (const [key, draft] of this.#kept) {
      if (draft.subagentId === id && draft.rootId === rootId && draft.run < firstOpenRun) this.#letGo(key, draft)
    }
  }

  forget(rootId: string): void {
    this.#missed.delete(rootId)
    for (const [key, draft] of this.#kept) if (draft.rootId === rootId) this.#kept.delete(key)
  }

  /** As many of a child's as fit in `mostBytes`. */
  of(rootId: string, id: string, mostBytes: number): Array<Draft> {
    let bytes = 0
    return [...this.#kept.values()]
      .filter((draft) => draft.subagentId === id && draft.rootId === rootId)
      .map(({ kind, itemId, run, text, mayLackStart }) => ({ kind, itemId, run, text, mayLackStart }))
      .filter((draft) => (bytes += Buffer.byteLength(JSON.stringify(draft))) <= mostBytes)
  }

  #letGo(key: string, draft: Owner & Draft): void {
    this.#kept.delete(key)
    this.#miss(draft)
  }

  #miss({ rootId, subagentId, run }: Owner & Pick<Draft, "run">): void {
    const runs = this.#missed.get(rootId) ?? new Map<string, number>()
    this.#missed.set(rootId, runs.set(subagentId, Math.max(run, runs.get(subagentId) ?? 0)))
  }

  #hasMissed({ rootId, subagentId, run }: Owner & Pick<Draft, "run">): boolean {
    return run <= (this.#missed.get(rootId)?.get(subagentId) ?? 0)
  }
}
