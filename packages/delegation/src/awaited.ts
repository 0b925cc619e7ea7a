// Finds out whose work awaits a child's end, since the same promise may be awaited by the app and by any work.

import { AsyncLocalStorage } from "node:async_hooks"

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
