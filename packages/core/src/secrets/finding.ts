/**
 * - `whole`: a secret, with all that marks it as one.
 * - `part`: a long start of a known secret.
 * - `begun`: the text ends in what is probably a secret's start.
 * - `possible`: the text ends in what may become a secret, as "s" may become "sk-…".
 */
export type Certainty = "whole" | "part" | "begun" | "possible"

export interface Span {
  readonly start: number
  readonly end: number
  /** What to show in its place, where that is not a mask. */
  readonly standIn?: string | undefined
}

export interface Finding extends Span {
  /** Where the evidence begins, such as the name before a value. */
  readonly lead: number
  readonly certainty: Certainty
  /** Whether more text could change it. */
  readonly isOpen: boolean
}

export type Finder = (text: string) => Array<Finding>

/** Where a match of a sticky pattern at `index` ends, or else `index`. */
export function endOf(pattern: RegExp, text: string, index: number): number {
  pattern.lastIndex = index
  return pattern.test(text) ? pattern.lastIndex : index
}

/** In order, with those that overlap made one. */
export function joinSpans(spans: ReadonlyArray<Span>): Array<Span> {
  const joined: Array<Span> = []
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    const last = joined.at(-1)
    if (last === undefined || last.end <= span.start) {
      if (span.start < span.end) joined.push(span)
    } else {
      const standIn = last.standIn === span.standIn ? span.standIn : undefined
      joined[joined.length - 1] = { start: last.start, end: Math.max(last.end, span.end), standIn }
    }
  }
  return joined
}

/** The text from `from` to `to`, with each of these joined spans replaced. */
export function replaceSpans(
  text: string,
  spans: ReadonlyArray<Span>,
  replacement: (span: Span) => string,
  from = 0,
  to = text.length,
): string {
  let result = ""
  let position = from
  for (const span of spans) {
    if (span.start >= to) break
    if (span.start >= from) result += text.slice(position, span.start) + replacement(span)
    position = Math.max(position, span.end)
  }
  return result + text.slice(position, to)
}
