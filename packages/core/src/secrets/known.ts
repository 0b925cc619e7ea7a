import type { Certainty, Finding } from "./finding.ts"
import { plainValue } from "./plain.ts"

/** A node of a radix tree. */
interface Branch {
  label: string
  endsValue: boolean
  next: Map<number, Branch> | undefined
}

/** So far back from the end of one value, the start of another is looked for. */
const OVERLAP = 7

function sharedLength(label: string, text: string, from: number): number {
  let length = 0
  while (length < label.length && label.charCodeAt(length) === text.charCodeAt(from + length)) length++
  return length
}

/** Exact values, in any spelling. Adding one costs its length, and a search costs the same however many there are. */
export class KnownValues {
  /** The length of all values. */
  size = 0
  readonly #first = new Map<number, Branch>()
  readonly #partLength: number
  readonly #isTelling: (start: string) => boolean

  /**
   * A start of `partLength` characters counts wherever it stands, so no longer match is ever given up and read again.
   * At the end of a text, a shorter one counts if it `isTelling`.
   */
  constructor(partLength: number, isTelling: (start: string) => boolean = () => false) {
    this.#partLength = partLength
    this.#isTelling = isTelling
  }

  add(given: string): void {
    const value = plainValue(given)
    let branches = this.#first
    for (let position = 0; position < value.length;) {
      const branch = branches.get(value.charCodeAt(position))
      if (branch === undefined) {
        branches.set(value.charCodeAt(position), { label: value.slice(position), endsValue: true, next: undefined })
        this.size += value.length
        return
      }
      const shared = sharedLength(branch.label, value, position)
      if (shared < branch.label.length) {
        const rest = { ...branch, label: branch.label.slice(shared) }
        branch.label = branch.label.slice(0, shared)
        branch.endsValue = false
        branch.next = new Map([[rest.label.charCodeAt(0), rest]])
      }
      position += shared
      if (position < value.length) branches = branch.next ??= new Map()
      else if (!branch.endsValue) {
        branch.endsValue = true
        this.size += value.length
      }
    }
  }

  readonly find = (text: string): Array<Finding> => {
    const found: Array<Finding> = []
    if (this.#first.size === 0) return found
    const note = (start: number, end: number, certainty: Certainty) =>
      found.push({ lead: start, start, end, certainty, isOpen: end === text.length })

    for (let start = 0; start < text.length; start++) {
      let reach = start
      let wholeEnd = start
      let branch = this.#first.get(text.charCodeAt(start))
      while (branch !== undefined) {
        const shared = sharedLength(branch.label, text, reach)
        reach += shared
        if (shared < branch.label.length) break
        if (branch.endsValue) wholeEnd = reach
        branch = branch.next?.get(text.charCodeAt(reach))
      }
      const isPart = reach - start >= this.#partLength
      if (wholeEnd > start) note(start, wholeEnd, "whole")
      if (reach > wholeEnd && isPart) note(start, reach, "part")
      else if (reach > wholeEnd && reach === text.length) {
        note(start, reach, this.#isTelling(text.slice(start)) ? "begun" : "possible")
      }
      start = Math.max(start, (isPart ? reach : wholeEnd) - OVERLAP - 1)
    }
    return found
  }
}
