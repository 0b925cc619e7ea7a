import type { Memory } from "../translation.ts"

export type SavedMemory = ReadonlyArray<readonly [key: string, value: string]>

/** Two generations: when the young one is full, the old one is dropped. A read makes an entry young again. */
export class BoundedMemory implements Memory {
  #young = new Map<string, string>()
  #old: Map<string, string>
  readonly #generation: number

  constructor(limit: number, saved: SavedMemory = []) {
    this.#generation = Math.ceil(limit / 2)
    this.#old = new Map(saved)
  }

  get(key: string): string | undefined {
    const young = this.#young.get(key)
    if (young !== undefined) return young
    const old = this.#old.get(key)
    if (old === undefined) return undefined
    this.#old.delete(key)
    this.set(key, old)
    return old
  }

  /** An old entry of the same key stays, hidden by this one, since to look for it would double the cost. */
  set(key: string, value: string): void {
    this.#young.set(key, value)
    if (this.#young.size < this.#generation) return
    this.#old = this.#young
    this.#young = new Map()
  }

  delete(key: string): void {
    this.#young.delete(key)
    this.#old.delete(key)
  }

  clear(): void {
    this.#young.clear()
    this.#old.clear()
  }

  save(): SavedMemory {
    return [...[...this.#old].filter(([key]) => !this.#young.has(key)), ...this.#young]
  }
}
