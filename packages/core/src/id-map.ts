/**
 * A Map that remembers its last answer. Frames mostly come in runs from one thread, each with its own copy of the id,
 * and to compare two ids is much quicker than to hash one and find it among thousands.
 */
export class IdMap<A> extends Map<string, A> {
  #id: string | undefined
  #value: A | undefined

  override get(id: string): A | undefined {
    if (id !== this.#id) this.#value = super.get(id)
    this.#id = id
    return this.#value
  }

  override set(id: string, value: A): this {
    this.#id = id
    this.#value = value
    return super.set(id, value)
  }

  override delete(id: string): boolean {
    this.#id = this.#value = undefined
    return super.delete(id)
  }

  override clear(): void {
    this.#id = this.#value = undefined
    super.clear()
  }
}
