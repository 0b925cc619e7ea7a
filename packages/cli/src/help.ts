import { stripVTControlCharacters } from "node:util"
import type { Console } from "effect/Console"

const FILLER = /\n\n {2}(A true or false value|A user-defined piece of text|This setting is optional)\.$/gm

const plain = (text: unknown) => stripVTControlCharacters(String(text)).replace(FILLER, "").trimEnd()

/** @effect/cli colours its help even in a pipe or with NO_COLOR, and pads each option with stock sentences. */
export const withPlainHelp = (console: Console): Console => ({
  ...console,
  log: (...args) => console.log(...args.map(plain)),
  error: (...args) => console.error(...args.map(plain)),
})
