// The runs of one child, as its callers count them. One end is told several times, in several ways and in any order.

/** A caller's tool call. */
export interface Call {
  readonly id: string
  readonly at: number | undefined
}

/** What tells of an end. */
export interface Word {
  readonly at: number | undefined
  /** The call that began the run, where the word names it. */
  readonly callId?: string | undefined
  /** For a message, which is saved when it is queued and again when it is delivered: what its copies share. */
  readonly key?: string | undefined
  readonly isDelivered?: boolean | undefined
  /** Each run has at most one such word, so a second one is about another run. */
  readonly isOncePerRun?: boolean | undefined
}

export class HeardRuns {
  count = 0
  #hasEnded = false
  #hasLastWord = false
  /** The end that told of the latest run, while no call has been found to have begun it. */
  #unclaimed: Word | undefined
  /** The runs whose call or notice has told how they ended. */
  readonly #told = new Set<number>()
  readonly #byCall = new Map<string, number>()
  /** By key: the times of its copies. */
  readonly #copies = new Map<string, Record<"queued" | "delivered", Set<number | undefined>>>()

  /** How many runs were begun by a call. */
  get calls(): number {
    return this.#byCall.size
  }

  runOf(callId: string): number | undefined {
    return this.#byCall.get(callId)
  }

  /** False if that run is known already. A quick child's notice can be saved ahead of the receipt for its call. */
  begin({ id, at }: Call): boolean {
    if (this.#byCall.has(id)) return false
    const endedAt = this.#unclaimed?.at
    const isOver =
      this.#unclaimed !== undefined &&
      (at === undefined || endedAt === undefined ? this.#byCall.size === 0 : endedAt >= at)
    this.#unclaimed = undefined
    if (!isOver) this.#open()
    this.#byCall.set(id, this.count)
    return !isOver
  }

  /** Whether it is news of the latest run. Two runs can end in the same words, if a run is there for them to end. */
  isNew({ key, at, isDelivered, callId }: Word): boolean {
    if (key === undefined) return true
    const copies = this.#copies.get(key) ?? { queued: new Set(), delivered: new Set() }
    this.#copies.set(key, copies)
    const told = Math.max(copies.queued.size, copies.delivered.size)
    const { size } = copies[isDelivered ? "delivered" : "queued"].add(at)
    if (told > 0 && (size <= told || this.#hasEnded)) return false
    // A child's file has only the delivery of a notice, which can come after the call that resumes its child.
    const run = this.#byCall.get(callId ?? "") ?? this.count
    if (run === this.count || this.#told.has(run)) return true
    this.#told.add(run)
    return false
  }

  /** Gives the run that has ended. Its background work can wake a child unasked, and only the second end shows it. */
  end(word: Word): number {
    if (this.count === 0 || (word.isOncePerRun && this.#hasLastWord)) {
      this.#open()
      this.#unclaimed = word
    }
    this.#hasEnded = true
    this.#hasLastWord ||= word.isOncePerRun === true
    if (word.isOncePerRun || word.callId !== undefined) this.#told.add(this.count)
    return this.count
  }

  #open(): void {
    this.count++
    this.#hasEnded = this.#hasLastWord = false
  }
}
