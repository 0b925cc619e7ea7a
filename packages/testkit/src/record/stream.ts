// A text that comes in pieces. The end of a piece that may begin a secret is withheld until later pieces tell.

import { type Finding, joinSpans, type Span } from "@agent-rollcall/core/internal/secrets"
import { Gap, type Gaps } from "./gap.ts"
import type { Secrets } from "./secrets.ts"

/** Enough for the name or the user that comes before a secret. */
const CONTEXT = 192
/** A longer text is searched again only when it has grown by a share, so that the time stays linear. */
const SEARCHED_ALWAYS = 512
const GROWTH = 1.25
/** What a gap takes in memory, in characters. */
const GAP_SIZE = 128

interface Withheld extends Span {
  readonly gap: Gap
}

const shifted = <Place extends Span>(place: Place, by: number): Place => ({
  ...place,
  start: place.start + by,
  end: place.end + by,
})

export class Stream {
  readonly #secrets: Secrets
  readonly #gaps: Gaps
  /** What is withheld, and what came just before it. */
  #text = ""
  #withheld: Array<Withheld> = []
  #searchedLength = 0
  /** Where a new message may have begun, so that the letter before it does not hide a token's prefix. */
  #seams: Array<number> = []

  constructor(secrets: Secrets, gaps: Gaps) {
    this.#secrets = secrets
    this.#gaps = gaps
  }

  /** The memory that it takes, in characters. */
  get size(): number {
    return this.#text.length + GAP_SIZE * this.#withheld.length
  }

  /** Gives what to write for the piece. */
  take(piece: string, mayBeginAnew: boolean): string {
    if (piece === "" && !mayBeginAnew) return ""
    const start = this.#text.length
    if (mayBeginAnew) this.#seams = [...this.#seams.slice(0, 1), start]
    this.#text += piece
    const { length } = this.#text
    if (this.#searchedLength > SEARCHED_ALWAYS && length < this.#searchedLength * GROWTH) return this.#withhold(piece)

    const found = this.#find()
    const open = found.filter(({ isOpen }) => isOpen)
    const spans = joinSpans(found.filter(({ isOpen, certainty }) => isOpen || certainty !== "possible"))
    const firstOpen = open.reduce((first, finding) => Math.min(first, finding.start), length)
    const undecided = spans.find(({ end }) => end > firstOpen)?.start ?? length
    this.#fillUpTo(undecided, spans)
    const cut = Math.max(start, undecided)
    const written = this.#secrets.hide(this.#text, spans, start, cut) + this.#withhold(this.#text.slice(cut))

    this.#seams = this.#seams.filter((seam) => seam === length || open.some(({ lead }) => lead >= seam))
    const needed = Math.min(length - CONTEXT, this.#withheld[0]?.start ?? length)
    // A secret that is cut in two could not be found again.
    this.#forget(
      found.reduce((first, { lead, end, isOpen }) => (isOpen || end > needed ? Math.min(first, lead) : first), needed),
    )
    return written
  }

  /** No more will come. */
  end(): void {
    if (this.#withheld.length === 0) return
    this.#fillUpTo(Infinity, joinSpans(this.#find().filter(({ certainty }) => certainty !== "possible")))
  }

  #find(): Array<Finding> {
    const afterSeams = this.#seams.flatMap((from) =>
      this.#secrets.find(this.#text.slice(from)).map((found) => ({ ...shifted(found, from), lead: found.lead + from })),
    )
    return this.#secrets.find(this.#text).concat(afterSeams)
  }

  #withhold(tail: string): string {
    if (tail === "") return ""
    const [gap, end] = [new Gap(tail), this.#text.length]
    this.#withheld.push({ start: end - tail.length, end, gap })
    return this.#gaps.markFor(gap)
  }

  #fillUpTo(undecided: number, spans: ReadonlyArray<Span>): void {
    const decided = this.#withheld.filter(({ end }) => end <= undecided)
    this.#withheld = this.#withheld.slice(decided.length)
    let first = 0
    for (const { start, end, gap } of decided) {
      while ((spans[first]?.end ?? Infinity) <= start) first++
      gap.fill(this.#secrets.hide(this.#text, spans.slice(first, first + end - start), start, end))
    }
  }

  #forget(length: number): void {
    if (length > 0) {
      const kept = this.#text.slice(length)
      // A slice would keep all of a long piece in memory.
      this.#text = length > CONTEXT ? structuredClone(kept) : kept
      this.#withheld = this.#withheld.map((each) => shifted(each, -length))
      this.#seams = this.#seams.map((seam) => seam - length).filter((seam) => seam > 0)
    }
    this.#searchedLength = this.#text.length
  }
}
