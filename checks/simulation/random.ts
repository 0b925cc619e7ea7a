/** Mulberry32: the same seed gives the same numbers on every platform. */
export class Random {
  #state: number

  constructor(seed: number) {
    this.#state = Math.imul(seed, 0x9e3779b1)
  }

  #next(): number {
    this.#state = (this.#state + 0x6d2b79f5) | 0
    let bits = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1)
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61)
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32
  }

  chance(probability: number): boolean {
    return this.#next() < probability
  }

  /** Both ends are included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.#next() * (most - least + 1))
  }

  pick<A>(values: ReadonlyArray<A>): A | undefined {
    return values[this.between(0, values.length - 1)]
  }

  weighted<Key extends string>(weights: Readonly<Record<Key, number>>): Key {
    let rest = 0
    for (const key in weights) rest += weights[key]
    rest *= this.#next()
    for (const key in weights) if ((rest -= weights[key]) < 0) return key
    throw new RangeError("No choice has any weight.")
  }
}
