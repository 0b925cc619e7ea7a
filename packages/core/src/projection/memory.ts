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
    if (old !== undefined) this.set(key, old)
    return old
  }

  set(key: string, value: string): void {
    this.#old.delete(key)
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
    return [...this.#old, ...this.#young]
  }
}
