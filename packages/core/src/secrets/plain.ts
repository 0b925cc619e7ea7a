// A secret may be coloured, URL-encoded, or in JSON text inside JSON text. With all of that undone, one rule finds it
// in every spelling.

const HEX = String.raw`[\da-fA-F]`
const ESC = String.raw`(?:\x1b|\\+(?:u001[bB]|x1[bB]|033|e))`
const ARGUMENTS = String.raw`\[[\d;:?]{0,40}`
const NEXT_BYTE = `(?:%[89abAB]${HEX})`

const COLOUR = String.raw`${ESC}(?:${ARGUMENTS}[A-Za-z]|\(B)`
const ASCII = `%(?:25){0,8}[0-7]${HEX}`
const UTF8 = `%[cdCD]${HEX}${NEXT_BYTE}|%[eE]${HEX}${NEXT_BYTE}{2}|%[fF]${HEX}${NEXT_BYTE}{3}`
const UNFINISHED = String.raw`(?:${ESC}(?:${ARGUMENTS})?|\\+(?:u${HEX}{0,3}|x1?|03?)?|%${HEX}?|%[c-fC-F]${HEX}${NEXT_BYTE}{0,2}(?:%${HEX}?)?)$`
// Each level of JSON doubles the backslashes, so their number is ignored.
const BACKSLASHED = String.raw`\\+(u${HEX}{4}|["'/bfnrt\n\r\t])?`
const ESCAPE = new RegExp(`(${COLOUR})|(${ASCII}|${UTF8})|(${UNFINISHED})|${BACKSLASHED}`, "g")

const CONTROLS: Readonly<Record<string, string>> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" }

function fromPercent(encoded: string): string {
  try {
    return decodeURIComponent(encoded.replace(/^%(?:25)+(?=..)/, "%"))
  } catch {
    return encoded
  }
}

function meaningOf([, colour, percent, unfinished, letter = "\\"]: RegExpExecArray): string {
  if (colour !== undefined || unfinished !== undefined) return ""
  if (percent !== undefined) return fromPercent(percent)
  return letter.length > 1 ? String.fromCharCode(parseInt(letter.slice(1), 16)) : (CONTROLS[letter] ?? letter)
}

/** A text without its escapes and colours, and the way back to its places. */
export class PlainText {
  readonly text: string
  /** Where an escape begins that the source cuts short, or else the source's length. */
  readonly unfinishedAt: number
  readonly #source: string
  /** The same places in both texts: before and after each escape. */
  readonly #inPlain = [0]
  readonly #inSource = [0]

  constructor(source: string) {
    this.#source = source
    this.unfinishedAt = source.length
    let text = ""
    let position = 0
    ESCAPE.lastIndex = 0
    for (let escape = ESCAPE.exec(source); escape !== null; escape = ESCAPE.exec(source)) {
      const meaning = meaningOf(escape)
      text += source.slice(position, escape.index) + meaning
      position = ESCAPE.lastIndex
      this.#inPlain.push(text.length - meaning.length, text.length)
      this.#inSource.push(escape.index, position)
      if (escape[3] !== undefined) this.unfinishedAt = escape.index
    }
    this.text = text + source.slice(position)
  }

  /** Where the character at `index` begins in the source. */
  startOf(index: number): number {
    return this.#placeFrom(this.#countBefore(index + 1) - 1, index)
  }

  /** Where the character before `index` ends in the source. */
  endOf(index: number): number {
    const next = this.#countBefore(index)
    return this.#placeFrom(this.#inPlain[next] === index ? next : next - 1, index)
  }

  /** How the source writes the character at `index`. */
  spellingOf(index: number): string {
    return this.#source.slice(this.startOf(index), this.endOf(index + 1))
  }

  #placeFrom(place: number, index: number): number {
    return (this.#inSource[place] ?? 0) + index - (this.#inPlain[place] ?? 0)
  }

  #countBefore(index: number): number {
    let [low, high] = [0, this.#inPlain.length]
    while (low < high) {
      const middle = (low + high) >>> 1
      if ((this.#inPlain[middle] ?? index) < index) low = middle + 1
      else high = middle
    }
    return low
  }
}

/** What all spellings of a value have in common. A last backslash is left out, since it joins what follows it. */
export const plainValue = (value: string): string => new PlainText(`${value} `).text.replace(/\\? $/, "")
