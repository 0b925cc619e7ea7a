// How a search matches, the same in the page, on the server and in a saved file: every word, in any case.

import type { Item, Thought, TranscriptGap } from "@agent-rollcall/core"
import type { SearchResult } from "./client/api.ts"

/** Each once, as it was typed. */
export const wordsOf = (text: string): ReadonlyArray<string> => [...new Set(text.match(/\S+/g))]

export const patternOf = (word: string): RegExp => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i")

/** What a reader sees of an item. A tool's input counts with its names and values, free of JSON's escapes. */
export function textsOf(item: Item | Thought): Array<string> {
  if (item.kind === "tool_result") return [item.output]
  if (item.kind === "request") return [item.summary ?? ""]
  if (item.kind === "plan") return [item.text ?? "", ...item.steps.map(({ text }) => text)]
  if (item.kind !== "tool_call") return [item.text]
  const texts = [item.name]
  // A set's iteration takes in what is added meanwhile, so neither depth nor a cycle does harm.
  const values = new Set([item.input])
  for (const value of values) {
    if (value === null || value === undefined) continue
    if (typeof value !== "object") texts.push(String(value))
    else for (const [name, inner] of Object.entries(value)) values.add(inner).add(Array.isArray(value) ? null : name)
  }
  return texts
}

/** With any other gap, all that is known of the child was there to be searched. */
export const isUnsearchable = (gap: TranscriptGap | null): boolean =>
  gap === "not_kept" || gap === "partly_kept" || gap === "reordered"

/** Which of a search's words each child's transcript holds. */
export class Findings {
  readonly #patterns: ReadonlyArray<readonly [word: string, pattern: RegExp]>
  readonly #found = new Map<string, Set<string>>()

  constructor(text: string) {
    this.#patterns = wordsOf(text).map((word) => [word, patternOf(word)])
  }

  /** If so, the rest of that child's transcript need not be read. */
  hasAll(id: string): boolean {
    return (this.#found.get(id)?.size ?? 0) === this.#patterns.length
  }

  read(id: string, item: Item | Thought): void {
    if (this.hasAll(id)) return
    const texts = textsOf(item)
    for (const [word, pattern] of this.#patterns) {
      const found = this.#found.get(id)
      if (found?.has(word) || !texts.some((text) => pattern.test(text))) continue
      this.#found.set(id, (found ?? new Set<string>()).add(word))
    }
  }

  result(complete: boolean, isSeen = (_id: string) => true): SearchResult {
    const found = [...this.#found].filter(([id]) => isSeen(id))
    const ids = found.flatMap(([id]) => (this.hasAll(id) ? id : []))
    const partial = found.flatMap(([id, words]) => (this.hasAll(id) ? [] : { id, words: [...words] }))
    return { ids, partial, complete }
  }
}
