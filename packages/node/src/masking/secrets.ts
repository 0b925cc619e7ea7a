import { createHash } from "node:crypto"
import type { Environment } from "@agent-rollcall/core"
import {
  type Finder,
  type Finding,
  findSecrets,
  GivenSecrets,
  isTellingStart,
  joinSpans,
  KnownValues,
  LONG_PART_LENGTH,
  plainValue,
  replaceSpans,
  secretsIn,
  type Span,
} from "@agent-rollcall/core/internal/secrets"
import { HOME, masked } from "./placeholders.ts"
import { Generations, RecentMap } from "./recent.ts"

/** A shorter value may be part of an id, or of any text, by chance. */
const UNLIKELY_LENGTH = 16
const LONGEST_LEARNT = 16_384
const LEARNT_CHARACTERS = 1 << 20
const NUMBERED_SECRETS = 32_768
const REMEMBERED_IDS = 16_384
const LONGEST_ID = 256

/** The values that a recorder knows to be secret, and what it writes in their place. */
export class Secrets {
  readonly #given = new GivenSecrets()
  readonly #learnt = new Generations(LEARNT_CHARACTERS, () => new KnownValues(LONG_PART_LENGTH, isTellingStart))
  readonly #homes = new KnownValues(Infinity)
  readonly #ids = new RecentMap<true>(REMEMBERED_IDS)
  readonly #numbers = new RecentMap<number>(NUMBERED_SECRETS)
  #lastNumber = 0

  add(value: string): void {
    this.#given.add(value)
  }

  noteId(id: string): void {
    if (id.length >= UNLIKELY_LENGTH && id.length <= LONGEST_ID) this.#ids.set(id, true)
  }

  /** For the value of a secret field. One that has served as an id stays one, or a replay would lose track of it. */
  learn(value: string): void {
    if (value.length < UNLIKELY_LENGTH || value.length > LONGEST_LEARNT || this.#ids.get(value)) return
    this.#learnt.withRoom().add(value)
  }

  addHome(path: string | undefined): void {
    const home = path?.replace(/[\\/]+$/, "") ?? ""
    if (home.length < 3) return
    this.#homes.add(home)
    // Folders are named after paths in this way. One word of that kind would be too common.
    if (/.[\\/]/.test(home)) this.#homes.add(home.replace(/[^a-z\d]/gi, "-"))
  }

  addEnvironment(env: Environment): void {
    for (const secret of secretsIn(env)) this.add(secret)
    this.addHome(env.HOME)
    this.addHome(env.USERPROFILE)
  }

  placeholderFor(secret: string): string {
    const digest = createHash("sha256").update(plainValue(secret)).digest("base64")
    const number = this.#numbers.get(digest) ?? ++this.#lastNumber
    this.#numbers.set(digest, number)
    return masked(number)
  }

  find(text: string): Array<Finding> {
    return findSecrets(text, [this.#given.find, this.#learnt.newer.find, this.#learnt.older.find, this.#findHomes])
  }

  /** The part of `text` from `from` to `to`, with placeholders for these joined spans. */
  hide(text: string, spans: ReadonlyArray<Span>, from?: number, to?: number): string {
    const placeholder = ({ start, end, standIn }: Span) => standIn ?? this.placeholderFor(text.slice(start, end))
    return replaceSpans(text, spans, placeholder, from, to)
  }

  mask(text: string): string {
    return this.#maskIf(text, ({ certainty }) => certainty === "whole" || certainty === "part")
  }

  /** For a text that may stop in the middle of a secret. */
  maskCut(text: string): string {
    return this.#maskIf(text, ({ certainty }) => certainty !== "possible")
  }

  /** For a line after these others. Undefined unless they name a secret that it holds. */
  maskAfter(before: string, line: string): string | undefined {
    const [text, from] = [`${before}\n${line}`, before.length + 1]
    const found = this.find(text).filter(({ start, certainty }) => start >= from && certainty !== "possible")
    return found.some(({ lead }) => lead < from) ? this.hide(text, joinSpans(found), from) : undefined
  }

  maskId(id: string): string {
    return this.#maskIf(id, ({ certainty, start, end, standIn }) => {
      const isAll = end - start === id.length && standIn === undefined
      return certainty === "whole" && (isAll || end - start >= UNLIKELY_LENGTH)
    })
  }

  #maskIf(text: string, counts: (finding: Finding) => boolean): string {
    return this.hide(text, joinSpans(this.find(text).filter(counts)))
  }

  readonly #findHomes: Finder = (text) =>
    this.#homes.find(text).flatMap((home) => {
      // A home of one word, such as /root, is common inside other paths.
      const isInPath = /\w/.test(text.charAt(home.start - 1)) && /^\/\w+$/.test(text.slice(home.start, home.end))
      return /\w/.test(text.charAt(home.end)) || (isInPath && home.certainty === "whole")
        ? []
        : { ...home, standIn: HOME }
    })
}
