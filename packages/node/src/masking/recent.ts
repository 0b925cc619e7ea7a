/**
 * Bounds a collection that cannot forget single entries. When the newer of two is full, the older is dropped, so at
 * least `capacity` of what came last is always kept.
 */
export class Generations<Collection extends { readonly size: number }> {
  newer: Collection
  older: Collection
  readonly #make: () => Collection
  readonly #capacity: number

  constructor(capacity: number, make: () => Collection) {
    this.#capacity = capacity
    this.#make = make
    this.newer = make()
    this.older = make()
  }

  /** The collection that takes the next entry. */
  withRoom(): Collection {
    if (this.newer.size >= this.#capacity) [this.older, this.newer] = [this.newer, this.#make()]
    return this.newer
  }
}

/** Keeps at least the `capacity` keys that were used last. */
export class RecentMap<Value> {
  readonly #maps: Generations<Map<string, Value>>

  constructor(capacity: number) {
    this.#maps = new Generations(capacity, () => new Map())
  }

  get(key: string): Value | undefined {
    const value = this.#maps.newer.get(key) ?? this.#maps.older.get(key)
    if (value !== undefined) this.set(key, value)
    return value
  }

  set(key: string, value: Value): void {
    this.#maps.withRoom().set(key, value)
  }
}
