// The bounds on size and time, and what holds lists and text to them.

import { shown } from "./errors.ts"

/** The bounds on size and time. Each is a whole number. */
export interface Limits {
  /** The longest line that is read, in bytes. */
  readonly lineBytes: number
  /** Threads that wait for their registration, per connection. The oldest is dropped. */
  readonly pendingThreads: number
  /** Text kept in one field of a record, in UTF-8 bytes. */
  readonly textBytes: number
  /** Run keys, message ids and item ids that each thread remembers, of each kind. */
  readonly rememberedIds: number
  /** Identities that one provider's adapter remembers. */
  readonly adapterMemory: number
  /** Events that wait for one slow reader of a Stream. */
  readonly bufferedEvents: number
  /** With a store: the events and frames that may wait for it before `isFull`. At ten times as many, it fails. */
  readonly uncommitted: number
  /** How long a hint is held for a report, in milliseconds. */
  readonly graceMs: number
  /** How long a child whose end will never be told may be silent before it ends as `unknown`, in milliseconds. */
  readonly untoldMs: number
  /** How long Stop waits for one thread to end, in milliseconds. */
  readonly stopOneMs: number
  /** How long a whole Stop takes at most, in milliseconds. */
  readonly stopAllMs: number
  /** The least time between two events that tell only of a child's `lastActivityAt`, in milliseconds. */
  readonly activityMs: number
  /** Earlier runs that a record keeps. */
  readonly earlierRuns: number
  /** Ended background tasks that are kept for each owner. */
  readonly endedTasks: number
  /** The JSON that `setAppData` takes, in UTF-8 bytes. */
  readonly appDataBytes: number
  /** The text that `send` takes, in UTF-8 bytes. */
  readonly sendBytes: number
  /** What is kept of one child's transcript, in UTF-8 bytes of JSON. The oldest items are dropped. */
  readonly transcriptBytes: number
  /** What is kept in memory of all transcripts. Those that have gone longest without a new item are dropped. */
  readonly allTranscriptsBytes: number
}

/** The limits of a Rollcall that is given none. */
export const defaultLimits: Limits = {
  lineBytes: 64 * 1024 * 1024,
  pendingThreads: 10_000,
  textBytes: 64 * 1024,
  rememberedIds: 256,
  adapterMemory: 100_000,
  bufferedEvents: 65_536,
  uncommitted: 10_000,
  graceMs: 2000,
  untoldMs: 600_000,
  stopOneMs: 3000,
  stopAllMs: 10_000,
  activityMs: 15_000,
  earlierRuns: 20,
  endedTasks: 50,
  appDataBytes: 16 * 1024,
  sendBytes: 1024 * 1024,
  transcriptBytes: 4 * 1024 * 1024,
  allTranscriptsBytes: 64 * 1024 * 1024,
}

export const lineTooLong = (lineBytes: number): string =>
  `This line is longer than the limit of ${lineBytes} bytes, and is skipped.`

export function resolveLimits(given: Partial<Limits> = {}): Limits {
  const entries = Object.entries(given).filter(([, value]) => value !== undefined)
  for (const [name, value] of entries) {
    if (!Object.hasOwn(defaultLimits, name)) {
      throw new RangeError(`There is no limit named ${name}. The limits are ${Object.keys(defaultLimits).join(", ")}.`)
    }
    const least = name === "graceMs" ? 0 : 1
    if (!Number.isSafeInteger(value) || value < least) {
      throw new RangeError(`The limit ${name} must be a whole number of at least ${least}, not ${shown(value)}.`)
    }
  }
  return { ...defaultLimits, ...Object.fromEntries(entries) }
}

export const appendBounded = <A>(list: ReadonlyArray<A>, value: A, limit: number): ReadonlyArray<A> =>
  (list.length < limit ? list : list.slice(list.length - limit + 1)).toSpliced(limit, 0, value)

const CUT_MARK = "… [cut]"
const encoder = new TextEncoder()
const decoder = new TextDecoder("utf-8", { ignoreBOM: true })
const markBytes = encoder.encode(CUT_MARK).length

/** Empty text counts as none. Cut text is copied, because a slice would keep the whole original alive. */
export function boundText(text: string | null | undefined, bytes: number): string | null {
  if (!text) return null
  if (text.length * 3 <= bytes) return text
  const room = new Uint8Array(bytes)
  if (encoder.encodeInto(text, room).read === text.length) return text
  const { written } = encoder.encodeInto(text, room.subarray(0, Math.max(0, bytes - markBytes)))
  return decoder.decode(room.subarray(0, written)) + CUT_MARK
}

export const isCut = (text: string | null): boolean => text !== null && text.endsWith(CUT_MARK)
