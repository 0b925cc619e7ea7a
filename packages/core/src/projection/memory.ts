import type { Memory } from "../translation.ts"

export type SavedMemory = ReadonlyArray<readonly [key: string, value: string]>

const DELETIONS_AT_ONCE = 1024

/** Two generations: when the young one is full, the old one is dropped. A read makes an entry young again. */
export class BoundedMemory implements Memory {
  #young = new Map<string, string>()
  #old: Map<string, string>
  // Deleted, but still in `#young`. Each time that a large Map loses a key and gets it back, that key is slower to find.
  readonly #deleted = new Set<string>()
  readonly #generation: number

  constructor(limit: number, saved: SavedMemory = []) {
    this.#generation = Math.ceil(limit / 2)
    this.#old = new Map(saved)
  }

  get(key: string): string | undefined {
    const young = this.#young.get(key)
    if (young !== undefined) return this.#deleted.has(key) ? undefined : young
    const old = this.#old.get(key)
    if (old === undefined) return undefined
    this.#old.delete(key)
    this.set(key, old)
    return old
  }

  /** An old entry of the same key stays, hidden by this one, since to look for it would double the cost. */
  set(key: string, value: string): void {
    this.#deleted.delete(key)
    this.#young.set(key, value)
    if (this.#young.size - this.#deleted.size < this.#generation) return
    this.#purge()
    this.#old = this.#young
    this.#young = new Map()
  }

  delete(key: string): void {
    this.#old.delete(key)
    if (this.#young.has(key) && this.#deleted.add(key).size >= DELETIONS_AT_ONCE) this.#purge()
  }

  clear(): void {
    this.#young.clear()
    this.#old.clear()
    this.#deleted.clear()
  }

  save(): SavedMemory {
    const old = [...this.#old].filter(([key]) => !this.#young.has(key))
    return old.concat([...this.#young].filter(([key]) => !this.#deleted.has(key)))
  }

  #purge(): void {
    for (const key of this.#deleted) this.#young.delete(key)
    this.#deleted.clear()
  }
}
