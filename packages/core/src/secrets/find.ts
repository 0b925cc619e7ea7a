// The one search for secrets, behind the recorder, the diagnostics and the error messages.

import { findAssignments } from "./assignments.ts"
import type { Finder, Finding } from "./finding.ts"
import { findDirectives, findElements } from "./formats.ts"
import { KnownValues } from "./known.ts"
import { PlainText } from "./plain.ts"
import { findPrivateKeys, SHAPES } from "./shapes.ts"

const PART_LENGTH = 16
/** For a value that may share its start with harmless text. */
export const LONG_PART_LENGTH = 64
/** A variable such as SSH_KEY_PATH holds a path, and another a URL or JSON. */
const COMMON_START = /^(?:[/~{]|\w+:[/\\])/

/** Less than this would match the end of ordinary words. */
export const isTellingStart = (start: string): boolean =>
  start.length >= 6 || (start.length >= 4 && !/^[A-Z]?[a-z]*$/.test(start))

/** The values that an app, or its environment, says are secret. */
export class GivenSecrets {
  readonly #random = new KnownValues(PART_LENGTH, isTellingStart)
  readonly #common = new KnownValues(LONG_PART_LENGTH)

  add(value: string): void {
    const values = COMMON_START.test(value) ? this.#common : this.#random
    values.add(value)
  }

  readonly find: Finder = (text) => this.#random.find(text).concat(this.#common.find(text))
}

/** All that is, or may become, a secret: by its shape, by its name, or because one of `known` says so. In no order. */
export function findSecrets(text: string, known: ReadonlyArray<Finder>): Array<Finding> {
  const plain = new PlainText(text)
  const findIn = (view: string) => [...SHAPES, ...known].flatMap((find) => find(view))
  const inPlain = findIn(plain.text).concat(
    findAssignments(plain),
    findElements(plain),
    findDirectives(plain),
    findPrivateKeys(plain.text),
  )
  if (plain.text === text) return inPlain

  const { unfinishedAt } = plain
  const found = inPlain.map((finding): Finding => {
    const start = Math.min(plain.startOf(finding.start), unfinishedAt)
    const takesRest = finding.end === plain.text.length && unfinishedAt < text.length
    return {
      ...finding,
      lead: plain.startOf(finding.lead),
      start,
      end: takesRest ? text.length : plain.endOf(finding.end),
    }
  })
  if (unfinishedAt < text.length) {
    found.push({ lead: unfinishedAt, start: unfinishedAt, end: text.length, certainty: "possible", isOpen: true })
  }
  // What looks like an escape may be none, as in C:\npm_….
  return found.concat(findIn(text))
}
