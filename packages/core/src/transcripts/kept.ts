// The transcripts that are kept in memory, within a size for each child and one for all.

import type { ChildRef } from "../adapter-contract.ts"
import { printJson } from "../json.ts"
import type { Thread } from "../lifecycle/thread.ts"
import { boundText, type Limits } from "../limits.ts"
import type { TranscriptItem } from "../model.ts"

/** One item as it is kept, in memory and in a store alike. */
export interface KeptItem {
  /** Its place among all the items of its thread, from 1. A hole in these shows that something was not kept. */
  readonly ordinal: number
  /** As text, it holds on to no part of its frame, and reads the same after a restart. */
  readonly json: string
  /** The length of that in UTF-8. */
  readonly bytes: number
  readonly isCut: boolean
}

/** A child as a store has it. */
export interface StoredChild {
  readonly ref: ChildRef
  readonly thread: Thread
  readonly items: ReadonlyArray<KeptItem>
}

const encoder = new TextEncoder()
export const bytesIn = (text: string): number => encoder.encode(text).length

function cut(item: TranscriptItem, bytes: number): TranscriptItem {
  const short = (text: string | null): string => boundText(text, bytes) ?? ""
  if (item.kind === "tool_call") return { ...item, input: short(printJson(item.input)) }
  if (item.kind === "tool_result") return { ...item, output: short(item.output) }
  return item.kind === "plan" ? { ...item, text: short(item.text), steps: [] } : { ...item, text: short(item.text) }
}

/** One item may take a quarter of a transcript. JSON's escapes can make a text six times as long. */
export function keptItemOf(item: TranscriptItem, ordinal: number, { transcriptBytes }: Limits): KeptItem {
  const most = Math.ceil(transcriptBytes / 4)
  let json = printJson(item)
  const isCut = !json.startsWith("{") || json.length > most || bytesIn(json) > most
  if (isCut) json = printJson(cut(item, Math.ceil(most / 2)))
  if (isCut && bytesIn(json) > most) json = printJson(cut(item, Math.ceil(most / 8)))
  return { ordinal, json, bytes: bytesIn(json), isCut }
}

interface Log {
  readonly items: Array<KeptItem>
  bytes: number
}

export class KeptTranscripts<Owner> {
  /** Those that have gone longest without a new item come first. */
  readonly #logs = new Map<Owner, Log>()
  readonly #limits: Limits
  #latest: Owner | undefined
  #bytes = 0

  constructor(limits: Limits) {
    this.#limits = limits
  }

  of(owner: Owner): ReadonlyArray<KeptItem> {
    return this.#logs.get(owner)?.items ?? []
  }

  add(owner: Owner, item: KeptItem): void {
    const log = this.#logs.get(owner) ?? { items: [], bytes: 0 }
    if (owner !== this.#latest) this.#logs.delete(owner)
    this.#logs.set((this.#latest = owner), log)
    // A store that knew more has the thread's inputs applied again.
    while ((log.items.at(-1)?.ordinal ?? 0) >= item.ordinal) this.#count(log, -(log.items.pop()?.bytes ?? 0))
    log.items.push(item)
    this.#count(log, item.bytes)
    while (log.bytes > this.#limits.transcriptBytes) this.#count(log, -(log.items.shift()?.bytes ?? 0))
    if (this.#bytes <= this.#limits.allTranscriptsBytes) return
    // Well below the limit, so that the next item need not do this again.
    for (const oldest of this.#logs.keys()) {
      if (this.#bytes <= this.#limits.allTranscriptsBytes * 0.9) break
      this.forget(oldest)
    }
  }

  forget(owner: Owner): void {
    this.#bytes -= this.#logs.get(owner)?.bytes ?? 0
    this.#logs.delete(owner)
    if (owner === this.#latest) this.#latest = undefined
  }

  #count(log: Log, bytes: number): void {
    log.bytes += bytes
    this.#bytes += bytes
  }
}
