// Colours and widths: how text is made to fit a terminal.

import stringWidth from "string-width"

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36 } as const

const WIDTH_OF_A_PIPE = 120

export type Colour = keyof typeof CODES

/** What a view needs to know of the terminal. */
export interface Style {
  readonly width: number
  readonly paint: (colour: Colour, text: string) => string
}

function wantsColour(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env
  if (NO_COLOR) return false
  if (FORCE_COLOR) return FORCE_COLOR !== "0" && FORCE_COLOR !== "false"
  return stream.isTTY && TERM !== "dumb"
}

export function styleOf(stream: NodeJS.WriteStream): Style {
  const widths = [stream.columns, Number(process.env.COLUMNS)]
  return {
    width: widths.find((width) => Number.isInteger(width) && width > 0) ?? WIDTH_OF_A_PIPE,
    paint: wantsColour(stream) ? (colour, text) => text && `\x1b[${CODES[colour]}m${text}\x1b[0m` : (_, text) => text,
  }
}

const SYMBOLS = "·…≥─│├└┊✓✗●○◐■⊘→←"
/** ASCII and the symbols of the views: one column each, with no need to look for graphemes. */
const NARROW = new RegExp(`^[ -~${SYMBOLS}]*$`)

let segmenter: Intl.Segmenter | undefined

/** The columns that sanitised text takes in a terminal. */
export const widthOf = (text: string): number => (NARROW.test(text) ? text.length : stringWidth(text))

/** The longest start of `text` that takes at most `width` columns. It never splits a character. */
function take(text: string, width: number): string {
  if (NARROW.test(text)) return text.slice(0, width)
  let used = 0
  segmenter ??= new Intl.Segmenter()
  for (const { segment, index } of segmenter.segment(text)) {
    used += widthOf(segment)
    if (used > width) return text.slice(0, index)
  }
  return text
}

export function clip(text: string, width: number): string {
  if (width <= 0) return ""
  return take(text, width) === text ? text : `${take(text, width - 1)}…`
}

const spaces = (count: number) => " ".repeat(Math.max(0, count))

export const pad = (text: string, width: number) => text + spaces(width - widthOf(text))

export type ColouredText = readonly [text: string, colour?: Colour | undefined]

/** Paints spans as one line, cut at the edge of the terminal. */
export function fit(spans: ReadonlyArray<ColouredText>, { width, paint }: Style): string {
  let line = ""
  let room = width
  for (const [text, colour] of spans) {
    const shown = clip(text, room)
    line += colour ? paint(colour, shown) : shown
    if (shown !== text) break
    room -= widthOf(shown)
  }
  return line.trimEnd()
}

/** Joins phrases into as few lines as fit the terminal. */
export function* flow(phrases: ReadonlyArray<ColouredText>, separator: string, style: Style): Generator<string> {
  let line: Array<ColouredText> = []
  let used = 0
  for (const phrase of phrases) {
    const width = widthOf(phrase[0])
    if (line.length > 0 && used + separator.length + width > style.width) {
      yield fit(line, style)
      line = []
      used = 0
    }
    if (line.length > 0) {
      line.push([separator, "dim"])
      used += separator.length
    }
    line.push(phrase)
    used += width
  }
  if (line.length > 0) yield fit(line, style)
}
