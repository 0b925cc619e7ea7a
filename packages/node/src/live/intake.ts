// Between a transport and its connection. A transport cannot pause in the middle of what it has read, so the rest
// of that waits here.

import type { Clock, Connection } from "@agent-rollcall/core"

/** Lets a transport's frames in, in order, as fast as a store has room for them. */
export class Intake {
  /** Its timers stand still while frames wait. Use it for each deadline that a frame would meet. */
  readonly clock: Clock
  readonly #hostClock: Clock
  readonly #room: Connection["room"]
  readonly #waiting: Array<() => void> = []
  #holds = 0
  #isAwaitingRoom = false
  #isFlushed = false
  #pausedAt: number | null = null
  #earlierPausesMs = 0
  readonly #onPause = new Set<() => void>()
  readonly #onResume = new Set<() => void>()

  constructor(clock: Clock, connection: Pick<Connection, "room">) {
    this.#hostClock = clock
    this.#room = connection.room
    this.clock = { now: () => clock.now(), after: (ms, callback, options) => this.#after(ms, callback, options) }
  }

  /** Calls `take`, which pushes one frame: at once if there is room, and else in its turn. */
  add(take: () => void): void {
    if (this.#pausedAt === null && this.#mayTake()) return take()
    this.#waiting.push(take)
    if (this.#pausedAt !== null) return
    this.#pausedAt = this.#hostClock.now()
    callOnce(this.#onPause)
  }

  /** Undefined if no frame waits. Else the transport reads no more until it has resolved. */
  drained(): Promise<void> | undefined {
    return this.#pausedAt === null ? undefined : new Promise((resolve) => this.#onResume.add(resolve))
  }

  /** Keeps frames back until `work` is done, so that they come after what it pushes. */
  async holding<A>(work: () => Promise<A>): Promise<A> {
    this.#holds++
    try {
      return await work()
    } finally {
      this.#holds--
      this.#drain()
    }
  }

  /** Waits for `work`, but not through a pause, in which the answers that it needs would lie unread. */
  untilPaused(work: Promise<unknown>): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#pausedAt === null) this.#onPause.add(resolve)
      else resolve()
      void work.then(() => resolve(), reject).finally(() => this.#onPause.delete(resolve))
    })
  }

  /** For a transport that has been closed: lets in what it had read, and waits for nothing from now on. */
  flush(): void {
    this.#isFlushed = true
    this.#drain()
  }

  #mayTake(): boolean {
    if (this.#isFlushed) return true
    if (this.#holds > 0 || this.#isAwaitingRoom) return false
    const room = this.#room()
    if (room === undefined) return true
    this.#isAwaitingRoom = true
    void room.then(() => {
      this.#isAwaitingRoom = false
      // One frame without asking again, so that connections which compete for room all get on.
      if (this.#holds === 0) this.#waiting.shift()?.()
      this.#drain()
    })
    return false
  }

  #drain(): void {
    while (this.#waiting.length > 0 && this.#mayTake()) this.#waiting.shift()?.()
    if (this.#waiting.length > 0 || this.#pausedAt === null) return
    this.#earlierPausesMs = this.#pausedMs()
    this.#pausedAt = null
    callOnce(this.#onResume)
  }

  #pausedMs(): number {
    return this.#earlierPausesMs + (this.#pausedAt === null ? 0 : this.#hostClock.now() - this.#pausedAt)
  }

  #after(ms: number, callback: () => void, options: Parameters<Clock["after"]>[2]): () => void {
    let cancel: () => void
    const wait = (left: number): void => {
      const pausedBefore = this.#pausedMs()
      const ring = (): void => {
        const owed = Math.min(left, this.#pausedMs() - pausedBefore)
        if (this.#pausedAt === null) return owed > 0 ? wait(owed) : callback()
        const goOn = (): void => wait(owed)
        this.#onResume.add(goOn)
        cancel = () => this.#onResume.delete(goOn)
      }
      cancel = this.#hostClock.after(left, ring, options)
    }
    wait(ms)
    return () => cancel()
  }
}

function callOnce(listeners: Set<() => void>): void {
  const all = [...listeners]
  listeners.clear()
  for (const listener of all) listener()
}
