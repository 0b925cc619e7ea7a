/**
 * Bounds a collection that cannot forget single entries. When the newer of two is full, the older is dropped, so at
 * least `capacity` of what came last is always kept.
 */
export class Generations<Collection> {
  newer: Collection
  older: Collection
  readonly #make: () => Collection
  readonly #capacity: number
  #used = 0

  constructor(capacity: number, make: () => Collection) {
    this.#capacity = capacity
    this.#make = make
    this.newer = make()
    this.older = make()
  }

  /** The collection that takes an entry of this size. */
  withRoom(size: number): Collection {
    if (this.#used >= this.#capacity) [this.older, this.newer, this.#used] = [this.newer, this.#make(), 0]
    this.#used += size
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
    this.#maps.withRoom(this.#maps.newer.has(key) ? 0 : 1).set(key, value)
  }
}
