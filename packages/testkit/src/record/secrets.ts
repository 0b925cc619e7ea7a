import type { Environment } from "@agent-rollcall/core"
import { secretPattern, secretsIn } from "@agent-rollcall/core/internal"
import { HOME, masked } from "./placeholders.ts"

/** At the end of a delta, so much of a secret's start is taken for the secret. Less would match ordinary words. */
const TELLING_LENGTH = 6
const UNLIKELY_LENGTH = 16
const SHAPE_BEGUN = /\b(?:sk-[\w-]{3,}|eyJ[\w.-]{3,}|(?<=Bearer )[\w.~+/=-]{6,})$/
const MORE_SHAPES = [
  /\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza)[\w-]{20,}/,
  /\b(?:AKIA|ASIA)[A-Z\d]{16}\b/,
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/,
  /(?<=\b[A-Z_]{0,40}(?:KEY|TOKEN|SECRET|PASSWORD)=["']?)[^\s"'\\]{8,}/,
  /(?<=(?:(?<![A-Za-z])(?:PASS|PASSPHRASE|PAT)|_PWD)=["']?)[^\s"'\\]{8,}/,
  /(?<=:\/\/[^\s:/@]{0,64}:)[^\s/@]{1,256}(?=@)/,
]

const escapedInJson = (text: string): string => JSON.stringify(text).slice(1, -1)
const escapedInRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")

/** A frame's text often holds JSON of its own, such as a tool's arguments. */
function spellingsOf(text: string): Array<string> {
  const once = escapedInJson(text)
  const urlEncoded = encodeURIComponent(Buffer.from(text).toString())
  return [text, once, escapedInJson(once), once.replaceAll("/", "\\/"), urlEncoded]
}

/** The values that a recorder knows to be secret, and how it finds them in text. */
export class Secrets {
  readonly #values = new Set<string>()
  readonly #homes = new Set<string>()
  readonly #numbers = new Map<string, number>()
  #pattern: RegExp | undefined

  add(value: string): void {
    if (value === "" || this.#values.has(value)) return
    for (const spelling of spellingsOf(value)) this.#values.add(spelling)
    this.#pattern = undefined
  }

  addHome(path: string | undefined): void {
    const home = path?.replace(/[\\/]+$/, "") ?? ""
    if (home.length < 3) return
    for (const spelling of spellingsOf(home)) this.#homes.add(spelling)
    // Folders are named after paths in this way. One word of that kind would be too common.
    if (/.[\\/]/.test(home)) this.#homes.add(home.replace(/[^a-z\d]/gi, "-"))
    this.#pattern = undefined
  }

  addEnvironment(env: Environment): void {
    for (const secret of secretsIn(env)) this.add(secret.trim())
    this.addHome(env.HOME)
    this.addHome(env.USERPROFILE)
  }

  placeholderFor(secret: string): string {
    if (this.#homes.has(secret)) return HOME
    const number = this.#numbers.get(secret) ?? this.#numbers.size + 1
    this.#numbers.set(secret, number)
    return masked(number)
  }

  mask(text: string): string {
    return text.replace(this.#anySecret(), (found) => this.placeholderFor(found))
  }

  /** A short secret, or a home such as /root, may be part of an id by chance. */
  maskId(id: string): string {
    const isChance = (found: string) => found.length < UNLIKELY_LENGTH && (found !== id || this.#homes.has(found))
    return id.replace(this.#anySecret(), (found) => (isChance(found) ? found : this.placeholderFor(found)))
  }

  /** Masks a piece of streamed text. `before` is already written, and more may follow. */
  maskPiece(before: string, piece: string): string {
    const text = before + piece
    const begunAt = this.#beginningAtEnd(text)
    let result = ""
    let position = before.length
    for (const { 0: found, index } of text.matchAll(this.#anySecret())) {
      if (index >= begunAt) break
      if (index + found.length <= position) continue
      result += text.slice(position, index) + this.placeholderFor(found)
      position = index + found.length
    }
    if (position >= text.length) return result
    return result + text.slice(position, begunAt) + (begunAt < text.length ? masked(0) : "")
  }

  /** Where a secret that `text` cuts short begins, or else its length. */
  #beginningAtEnd(text: string): number {
    let earliest = SHAPE_BEGUN.exec(text)?.index ?? text.length
    for (const value of this.#values) {
      const start = value.slice(0, TELLING_LENGTH)
      let index = text.indexOf(start, text.length - value.length + 1)
      while (index !== -1 && !value.startsWith(text.slice(index))) index = text.indexOf(start, index + 1)
      if (index !== -1) earliest = Math.min(earliest, index)
    }
    return earliest
  }

  #anySecret(): RegExp {
    if (this.#pattern) return this.#pattern
    const longestFirst = [...this.#homes].toSorted((a, b) => b.length - a.length)
    // A home of one word, such as /root, is common inside other paths.
    const homes = longestFirst.map(
      (home) => `${/^\/\w+$/.test(home) ? "(?<!(?<!\\\\)\\w)" : ""}${escapedInRegExp(home)}(?!\\w)`,
    )
    const sources = [secretPattern([...this.#values]), ...MORE_SHAPES].map(({ source }) => source)
    return (this.#pattern = new RegExp([...sources, ...homes].join("|"), "g"))
  }
}
