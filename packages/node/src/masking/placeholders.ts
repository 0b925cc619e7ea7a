// What stands in a recording for the text that was taken out.

import { randomUUID } from "node:crypto"

export const BLANKED = "[blanked]"
export const HOME = "~"

/** Equal secrets get equal numbers, so an id that holds one still tells its thread from the others. */
export const masked = (number: number): string => `[masked-${number}]`

/** Text of which it was not yet known whether it begins a secret. */
const UNDECIDED = masked(0)

const PLACEHOLDER = /\[blanked\]|\[masked-\d+\]|~/

/** Whether `text` may be what was there before `recorded` was masked or blanked. */
export function fits(recorded: string, text: string): boolean {
  const [first = "", ...rest] = recorded.split(PLACEHOLDER)
  const last = rest.pop()
  if (last === undefined || !text.startsWith(first)) return recorded === text
  let position = first.length
  for (const part of rest) {
    const found = text.indexOf(part, position)
    if (found === -1) return false
    position = found + part.length
  }
  return text.slice(position).endsWith(last)
}

/** So that a placeholder fits in the place of a single character. */
const SPARE_BYTES = 24
const MARK = randomUUID()
/** In JSON text. A gap takes in the closing quote of its string. */
const MARKED = new RegExp(`${MARK}(\\d+)"`)

/** Without the opening quote. */
const inJson = (text: string): string => JSON.stringify(text).slice(1)

/** The end of a string in a line, which may be the start of a secret. It is filled in once that is known. */
export class Gap {
  /** As it stands in the line. */
  json = inJson(UNDECIDED)
  readonly bytes: number
  isFilled = false
  onFilled: (() => void) | undefined

  constructor(withheld: string) {
    this.bytes = Buffer.byteLength(inJson(withheld)) + SPARE_BYTES
  }

  /** A text that has grown by more than one placeholder may not fit, and then stays masked as a whole. */
  fill(text: string): void {
    if (Buffer.byteLength(inJson(text)) <= this.bytes) this.json = inJson(text)
    this.isFilled = true
    this.onFilled?.()
  }

  /** JSON allows spaces after a string, so a line keeps its length. */
  padded(): string {
    return this.json + " ".repeat(this.bytes - Buffer.byteLength(this.json))
  }
}

/** A line of JSON text, in parts. */
export type GappedLine = ReadonlyArray<string | Gap>

/** The gaps of the line that is being made. */
export class Gaps {
  readonly #gaps: Array<Gap> = []

  /** What to put at the end of a string, in the place of the gap. */
  markFor(gap: Gap): string {
    return MARK + (this.#gaps.push(gap) - 1)
  }

  lineOf(value: object): GappedLine {
    const gaps = this.#gaps.splice(0)
    const json = `${JSON.stringify(value)}\n`
    if (gaps.length === 0) return [json]
    return json.split(MARKED).map((part, index) => (index % 2 === 0 ? part : (gaps[Number(part)] ?? '"')))
  }
}
