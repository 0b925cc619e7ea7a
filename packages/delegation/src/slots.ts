// The limit on how many children run at once. First come, first served.

import { AsyncLocalStorage } from "node:async_hooks"

interface Turn {
  /** Null once withdrawn. */
  grant: (() => void) | null
  next: Turn | null
}

export class Slots {
  #free: number
  #first: Turn | null = null
  #last: Turn | null = null

  constructor(size: number) {
    this.#free = size
  }

  /** Returns a function that withdraws the request. */
  request(grant: () => void): () => void {
    const turn: Turn = { grant, next: null }
    if (this.#last === null) this.#first = turn
    else this.#last.next = turn
    this.#last = turn
    this.#serve()
    return () => (turn.grant = null)
  }

  /** Takes one even if none is free. The next that is given back then goes to nobody. */
  overdraw(): void {
    this.#free--
  }

  giveBack(): void {
    this.#free++
    this.#serve()
  }

  #serve(): void {
    while (this.#free > 0 && this.#first !== null) {
      const turn = this.#first
      this.#first = turn.next
      turn.next = null
      if (this.#first === null) this.#last = null
      if (turn.grant === null) continue
      this.#free--
      turn.grant()
    }
  }
}

/** One child's hold on a slot. Each method may be called in any state. */
export class Seat {
  readonly #slots: Slots
  #isHeld = false
  #withdraw: (() => void) | undefined

  constructor(slots: Slots) {
    this.#slots = slots
  }

  /** Resolves when it is held, or when `leave` has withdrawn the request. */
  async take(): Promise<void> {
    if (this.#isHeld) return
    this.leave()
    await new Promise<void>((resolve) => {
      const withdraw = this.#slots.request(() => {
        this.#isHeld = true
        resolve()
      })
      this.#withdraw = () => {
        withdraw()
        resolve()
      }
    })
  }

  /** For work that goes on whether or not a slot is free. */
  seize(): void {
    if (this.#isHeld) return
    this.leave()
    this.#isHeld = true
    this.#slots.overdraw()
  }

  leave(): void {
    this.#withdraw?.()
    this.#withdraw = undefined
    if (!this.#isHeld) return
    this.#isHeld = false
    this.#slots.giveBack()
  }
}

// Finds out whose work awaits a child's end, since the same promise may be awaited by the app and by any work.

/** Resolves after `arrival`, when the waiter may go on. */
type Waiter = (arrival: Promise<unknown>) => Promise<void>

const currentWaiter = new AsyncLocalStorage<Waiter | undefined>()

export const asWork = <A>(waiter: Waiter, work: () => A): A => currentWaiter.run(waiter, work)

/** For the app's listeners and callbacks, which work may set off but does not wait for. */
export const outsideWork = <A>(action: () => A): A => currentWaiter.run(undefined, action)

/** `await` calls the `then` of a subclass, in the context of the code that awaits. */
export class AwaitedEnd<A> extends Promise<A> {
  static override readonly [Symbol.species] = Promise
  readonly #end: Promise<A>
  readonly #isOpen: () => boolean

  constructor(end: Promise<A>, isOpen: () => boolean) {
    super((resolve) => resolve(end))
    this.#end = end
    this.#isOpen = isOpen
  }

  // oxlint-disable-next-line unicorn/no-thenable -- It is a promise.
  override then<B = A, C = never>(
    onEnd?: ((value: A) => B | PromiseLike<B>) | null,
    onError?: ((error: unknown) => C | PromiseLike<C>) | null,
  ): Promise<B | C> {
    const end = this.#end
    const waiter = this.#isOpen() ? currentWaiter.getStore() : undefined
    return (waiter === undefined ? end : waiter(end).then(() => end)).then(onEnd, onError)
  }
}
