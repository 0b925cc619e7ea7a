import { stripVTControlCharacters } from "node:util"
import type { Console } from "effect/Console"
import { withoutPasswords } from "./terminal/sanitise.ts"

const FILLER = /\n\n {2}(A true or false value|A user-defined piece of text|This setting is optional)\.$/gm

const BARE_TITLE = /^Rollcall\n\n/
/** A name with a space in it stands for several arguments, none of which repeats. */
const FIXED_WORDS = /<(\S+ \S+)>\.\.\./g
const REPEATED = "\n\n  This argument may be repeated zero or more times."
const USAGE = /^\$ (?:rollcall$|(.*))/m
const LISTED_COMMAND = /^ {2}- (\S.*?) {2,}(\S.*)$\n?/gm

const plain = (text: unknown) =>
  stripVTControlCharacters(String(text))
    .replace(FILLER, "")
    .replace(BARE_TITLE, "")
    .replace(FIXED_WORDS, "$1")
    .replace(REPEATED, "")
    .replace(USAGE, (_, command = "COMMAND [--help]") => `$ rollcall ${command}`)
    .replace(LISTED_COMMAND, "  rollcall $1\n      $2\n")
    .trimEnd()

/**
 * @effect/cli colours its help even in a pipe or with NO_COLOR, pads each option with stock sentences, doubles the
 * title, and leaves the program's name out of a command's usage.
 */
export const withPlainHelp = (console: Console): Console => ({
  ...console,
  log: (...args) => console.log(...args.map(plain)),
  error: (...args) => console.error(...args.map(plain).map(withoutPasswords)),
})
