// Objects that an adapter keeps in its memory, one for each thread, and reads or changes on most frames.

import type { Memory } from "./adapter-contract.ts"

/** The entries of a memory whose keys are `prefix` and an id, and whose values are JSON. */
export interface JsonEntries<A> {
  readonly get: (id: string) => A | undefined
  /** Undefined deletes it. Call it also after changing an object in place. */
  readonly set: (id: string, value: A | undefined) => void
}

function directly<A>(memory: Memory, prefix: string): JsonEntries<A> {
  return {
    get(id) {
      const text = memory.get(prefix + id)
      return text === undefined ? undefined : JSON.parse(text)
    },
    set: (id, value) =>
      value === undefined ? memory.delete(prefix + id) : memory.set(prefix + id, JSON.stringify(value)),
  }
}

const HELD = 1000

/** Holds the entries in use as objects, and prints them only when they are many, or when the memory is saved. */
export class HeldEntries<A> implements JsonEntries<A> {
  readonly #stored: JsonEntries<A>
  readonly #held = new Map<string, { value: A | undefined; isChanged: boolean }>()

  constructor(memory: Memory, prefix: string) {
    this.#stored = directly(memory, prefix)
  }

  get(id: string): A | undefined {
    return (this.#held.get(id) ?? this.#hold(id, this.#stored.get(id))).value
  }

  set(id: string, value: A | undefined): void {
    const entry = this.#held.get(id) ?? this.#hold(id, value)
    entry.value = value
    entry.isChanged = true
  }

  release(): void {
    for (const [id, { value, isChanged }] of this.#held) if (isChanged) this.#stored.set(id, value)
    this.#held.clear()
  }

  #hold(id: string, value: A | undefined) {
    if (this.#held.size >= HELD) this.release()
    const entry = { value, isChanged: false }
    this.#held.set(id, entry)
    return entry
  }
}

/** A memory of the core's own. It may be from another copy of this code, so it is known by its method. */
interface Holding extends Memory {
  readonly hold?: <A>(prefix: string) => JsonEntries<A>
}

/** Gives the entries under `prefix` of any memory. No other code may use those keys. */
export function jsonEntries<A>(prefix: string): (memory: Holding) => JsonEntries<A> {
  const known = new WeakMap<Memory, JsonEntries<A>>()
  return (memory) => {
    let entries = known.get(memory)
    if (entries === undefined) known.set(memory, (entries = memory.hold?.<A>(prefix) ?? directly(memory, prefix)))
    return entries
  }
}
