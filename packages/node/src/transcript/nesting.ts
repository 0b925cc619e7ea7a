import { UnreadableInput } from "./error.ts"

export const MAX_DEPTH = 10_000

/** How far into a JSON value a reader is. */
export interface Nesting {
  depth: number
  inString: boolean
  escaped: boolean
}

export const outside = (): Nesting => ({ depth: 0, inString: false, escaped: false })

/** The index after the bracket that closes the value, or -1 if it goes on past `text`. */
export function findClose(nesting: Nesting, text: string, from: number, line: number): number {
  for (let at = from; at < text.length; at++) {
    const char = text[at]
    if (nesting.escaped) nesting.escaped = false
    else if (char === '"') nesting.inString = !nesting.inString
    else if (nesting.inString) nesting.escaped = char === "\\"
    else if (char === "}" || char === "]") {
      if (--nesting.depth === 0) return at + 1
    } else if ((char === "{" || char === "[") && ++nesting.depth > MAX_DEPTH) {
      throw new UnreadableInput("unsupported_format", `Line ${line} has JSON nested more than ${MAX_DEPTH} deep.`)
    }
  }
  return -1
}

/** Whether `text` can pass as one frame without a scan: `{…}`, with no `}{` and too few brackets to be too deep. */
export function isPlainFrame(text: string): boolean {
  if (text[0] !== "{" || text[text.length - 1] !== "}") return false
  let opened = 1
  for (let at = text.indexOf("{", 1); at !== -1; at = text.indexOf("{", at + 1)) {
    let before = at - 1
    while (text.charCodeAt(before) <= 0x20) before--
    if (text[before] === "}") return false
    opened++
  }
  if (text.length <= MAX_DEPTH) return true
  for (let at = text.indexOf("["); at !== -1; at = text.indexOf("[", at + 1)) opened++
  return opened <= MAX_DEPTH
}
