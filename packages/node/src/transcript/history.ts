// Finds one child's transcript by replaying an input into a Rollcall of its own.

import {
  type Adapter,
  type ChildRef,
  createRollcall,
  type History,
  type Rollcall,
  type TranscriptGap,
} from "@agent-rollcall/core"
import type { Signal, Translation } from "@agent-rollcall/core/adapter"
import { asInSession } from "./repeated-ids.ts"

/** What is read of one child. Of a longer transcript, the oldest items are dropped. */
export const HISTORY_BYTES = 64 * 1024 * 1024

/** The Rollcall that asks knows better than a file whether the child has ended. */
const GAPS_AT_END = new Set<TranscriptGap | null>([null, "still_open", "end_not_seen"])

function withoutOthersItems(translation: Translation, ids: ReadonlyArray<string>): Translation {
  const signals = translation.signals.flatMap((signal): Array<Signal> => {
    if (ids.some((id) => signal.id === id || signal.id.endsWith(`:${id}`))) return [signal]
    return signal.type === "thought" ? [] : [signal.type === "output" ? { ...signal, item: undefined } : signal]
  })
  return { ...translation, signals }
}

/** Other children's items would push this one's out of memory. */
const focusedOn = (ids: ReadonlyArray<string>, adapter: Adapter): Adapter => ({
  ...adapter,
  open(memory, wants) {
    const translator = adapter.open(memory, wants)
    return { ...translator, translate: (frame) => withoutOthersItems(translator.translate(frame), ids) }
  },
})

interface HistoryOptions {
  /** Of the connection that the child is on. */
  readonly prefix?: string | undefined
  readonly lineBytes?: number | undefined
}

/** Undefined if what `play` gives to the Rollcall has no such child. */
export async function historyOf(
  ref: ChildRef,
  play: (scratch: Rollcall) => Promise<unknown>,
  { prefix = "", lineBytes }: HistoryOptions = {},
): Promise<History | undefined> {
  const limits = { lineBytes, transcriptBytes: HISTORY_BYTES, allTranscriptsBytes: 2 * HISTORY_BYTES }
  const scratch = createRollcall({ transcripts: true, limits })
  // The input that had used its id first is not read here.
  const ids = [ref.threadId, asInSession(ref).threadId]
  const attach: Rollcall["attach"] = (adapter, options) =>
    scratch.attach(focusedOn(ids, adapter), { ...options, transcriptSource: undefined })
  try {
    await play({ ...scratch, attach })
    const [child] = ids.flatMap((id) => scratch.get(prefix + id) ?? [])
    if (child?.provider !== ref.provider) return undefined
    const { items, incompleteReason } = await scratch.transcript(child.id, { limit: Number.MAX_SAFE_INTEGER })
    const hasEnded = child.cause !== null && child.status !== "unknown"
    return { items, isWhole: GAPS_AT_END.has(incompleteReason), isCut: incompleteReason === "partly_kept", hasEnded }
  } finally {
    scratch.close()
  }
}
