// What the page has read of children that are no longer selected, for when its server is away.

/** Keeps the latest values, up to a count and to a length of all their JSON together. */
export class Remembered<Value> {
  readonly #mostCount: number
  readonly #mostLength: number
  readonly #entries = new Map<string, { readonly value: Value; readonly length: number }>()
  #length = 0

  constructor(mostCount: number, mostLength: number) {
    this.#mostCount = mostCount
    this.#mostLength = mostLength
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key)?.value
  }

  set(key: string, value: Value): void {
    const { length } = JSON.stringify(value)
    // It would push out all the others, and then itself.
    if (length > this.#mostLength) return
    this.#delete(key)
    this.#entries.set(key, { value, length })
    this.#length += length
    for (const oldest of this.#entries.keys()) {
      if (this.#entries.size <= this.#mostCount && this.#length <= this.#mostLength) break
      this.#delete(oldest)
    }
  }

  #delete(key: string): void {
    this.#length -= this.#entries.get(key)?.length ?? 0
    this.#entries.delete(key)
  }
}
