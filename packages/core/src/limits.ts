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
  /** How long Stop waits for one thread to end, in milliseconds. */
  readonly stopOneMs: number
  /** How long a whole Stop takes at most, in milliseconds. */
  readonly stopAllMs: number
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
  stopOneMs: 3000,
  stopAllMs: 10_000,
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
      throw new RangeError(`The limit ${name} must be a whole number of at least ${least}, not ${value}.`)
    }
  }
  return { ...defaultLimits, ...Object.fromEntries(entries) }
}
