// One process may hold several copies of this code: `agent-rollcall` inlines what `agent-rollcall-core` is, and so
// does the command. What is known by its identity goes through a registered symbol, so that the copies agree on it.

const symbolFor = (name: string): symbol => Symbol.for(`agent-rollcall/${name}`)

/** Makes `instanceof` true for the instances of every copy of this class. A subclass still knows only its own. */
export function brand(branded: abstract new (...args: never) => object, name: string): void {
  const mark = symbolFor(name)
  Object.defineProperty(branded.prototype, mark, { value: true })
  Object.defineProperty(branded, Symbol.hasInstance, {
    value(this: unknown, value: unknown): boolean {
      if (this !== branded) return Function.prototype[Symbol.hasInstance].call(this, value)
      return typeof value === "object" && value !== null && mark in value
    },
  })
}

/** One WeakMap for all copies. They may be of different versions, so what it holds under a name may only grow. */
export function sharedWeakMap<Key extends object, Value>(name: string): WeakMap<Key, Value> {
  const registry: typeof globalThis & Record<symbol, WeakMap<Key, Value> | undefined> = globalThis
  return (registry[symbolFor(name)] ??= new WeakMap())
}
