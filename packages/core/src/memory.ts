// An adapter's bounded memory. A key is mostly a prefix and an id, and to join and hash those on every frame would cost
// as much as parsing it. So an adapter may ask for the entries of one prefix, which are then kept apart, by id.

import type { Memory } from "./adapter-contract.ts"
import { IdMap } from "./id-map.ts"

export type SavedMemory = ReadonlyArray<readonly [key: string, value: string]>

/** In a connection's memory: the thread that the app last declared as a root. No adapter's key starts with \u0001. */
export const DECLARED_ROOT = "\u0001root"

/** A kind of entry. No other code may use a key that starts with its prefix. */
interface Kind<A> {
  readonly prefix: string
  readonly print: (value: A) => string
  readonly parse: (text: string) => A
}

const asItIs = (text: string): string => text
const UNSORTED: Kind<string> = { prefix: "", print: asItIs, parse: asItIs }

const DELETIONS_AT_ONCE = 1024

/** The two generations of one kind. A read makes an entry young again. */
class Generations<A> {
  // A deleted entry stays for a while, as undefined. Each time that a large Map loses a key and gets it back, that key
  // is slower to find.
  #young = new IdMap<A | undefined>()
  #old = new IdMap<A | undefined>()
  #living = 0
  readonly #kind: Kind<A>
  readonly #onGrowth: (change: number) => void

  constructor(kind: Kind<A>, onGrowth: (change: number) => void) {
    this.#kind = kind
    this.#onGrowth = onGrowth
  }

  get(id: string): A | undefined {
    const young = this.#living === 0 ? undefined : this.#young.get(id)
    if (young !== undefined || this.#old.size === 0) return young
    const old = this.#old.get(id)
    if (old === undefined) return undefined
    this.#old.delete(id)
    this.set(id, old)
    return old
  }

  /** An old entry of the same id stays, hidden by this one, since to look for it would double the cost. */
  set(id: string, value: A): void {
    const known = this.#young.get(id)
    if (known === value) return
    this.#young.set(id, value)
    if (known !== undefined) return
    this.#living++
    this.#onGrowth(1)
  }

  delete(id: string): void {
    if (this.#old.size > 0) this.#old.delete(id)
    if (this.#living === 0 || this.#young.get(id) === undefined) return
    this.#young.set(id, undefined)
    this.#onGrowth(-1)
    if (this.#young.size < 2 * --this.#living + DELETIONS_AT_ONCE) return
    for (const [key, value] of this.#young) if (value === undefined) this.#young.delete(key)
  }

  age(): void {
    this.#old = this.#young
    this.#young = new IdMap()
    this.#living = 0
  }

  restore(saved: SavedMemory): void {
    const { prefix, parse } = this.#kind
    for (const [key, text] of saved) this.#old.set(key.slice(prefix.length), parse(text))
  }

  /** Gives up the saved entries of a kind that has got its own generations. */
  handOver(prefix: string): SavedMemory {
    const taken = this.#printed(this.#old, (id) => id.startsWith(prefix))
    for (const [key] of taken) this.#old.delete(key)
    return taken
  }

  save(): SavedMemory {
    const old = this.#printed(this.#old, (id) => this.#young.get(id) === undefined)
    return old.concat(this.#printed(this.#young, () => true))
  }

  #printed(entries: Map<string, A | undefined>, isWanted: (id: string) => boolean): SavedMemory {
    const { prefix, print } = this.#kind
    const printed: Array<SavedMemory[number]> = []
    for (const [id, value] of entries)
      if (value !== undefined && isWanted(id)) printed.push([prefix + id, print(value)])
    return printed
  }
}

/** Two generations: when the young one is full, the old one is dropped. */
export class BoundedMemory implements Memory {
  readonly #generation: number
  #youngCount = 0
  readonly #kinds = new Map<string, Pick<Generations<unknown>, "age" | "save">>()
  readonly #unsorted: Generations<string>

  constructor(limit: number, saved: SavedMemory = []) {
    this.#generation = Math.ceil(limit / 2)
    this.#unsorted = this.#addKind(UNSORTED, saved)
  }

  get(key: string): string | undefined {
    return this.#unsorted.get(key)
  }

  set(key: string, value: string): void {
    this.#unsorted.set(key, value)
  }

  delete(key: string): void {
    this.#unsorted.delete(key)
  }

  ofKind<A>(kind: Kind<A>): Generations<A> {
    const known = this.#kinds.get(kind.prefix)
    // A prefix has one kind of value.
    return (known as Generations<A> | undefined) ?? this.#addKind(kind, this.#unsorted.handOver(kind.prefix))
  }

  clear(): void {
    this.#age()
    this.#age()
  }

  /** By prefix, so that it does not matter which was asked for first. */
  save(): SavedMemory {
    return [...this.#kinds].sort(([a], [b]) => (a < b ? -1 : 1)).flatMap(([, generations]) => generations.save())
  }

  #addKind<A>(kind: Kind<A>, saved: SavedMemory): Generations<A> {
    const generations = new Generations(
      kind,
      (change) => (this.#youngCount += change) >= this.#generation && this.#age(),
    )
    generations.restore(saved)
    this.#kinds.set(kind.prefix, generations)
    return generations
  }

  #age(): void {
    this.#youngCount = 0
    for (const generations of this.#kinds.values()) generations.age()
  }
}

/** A memory of the core's own may be from another copy of this code, so it is known by its method. */
interface AnyMemory extends Memory {
  readonly ofKind?: BoundedMemory["ofKind"]
}

/** The entries of one prefix, in any memory. */
export class Entries<A> {
  readonly #kind: Kind<A>

  constructor(kind: Kind<A>) {
    this.#kind = kind
  }

  get(memory: AnyMemory, id: string): A | undefined {
    if (memory.ofKind !== undefined) return memory.ofKind(this.#kind).get(id)
    const text = memory.get(this.#kind.prefix + id)
    return text === undefined ? undefined : this.#kind.parse(text)
  }

  has(memory: AnyMemory, id: string): boolean {
    return this.get(memory, id) !== undefined
  }

  /** Call it also after changing an object in place. */
  set(memory: AnyMemory, id: string, value: A): void {
    if (memory.ofKind !== undefined) memory.ofKind(this.#kind).set(id, value)
    else memory.set(this.#kind.prefix + id, this.#kind.print(value))
  }

  delete(memory: AnyMemory, id: string): void {
    if (memory.ofKind !== undefined) memory.ofKind(this.#kind).delete(id)
    else memory.delete(this.#kind.prefix + id)
  }
}

export const textEntries = (prefix: string): Entries<string> => new Entries({ ...UNSORTED, prefix })

/** The values are kept as objects, and printed only when the memory is saved. */
export const jsonEntries = <A>(prefix: string): Entries<A> =>
  new Entries<A>({ prefix, print: JSON.stringify, parse: JSON.parse })
