// Reads the command line, and refuses what no command takes.

import { parseArgs } from "node:util"
import { anyOf, usageFailure } from "../failure.ts"
import { type CommandName, COMMANDS, type CommandUsage } from "./commands.ts"
import { type Flag, type FlagKey, FLAGS, type Flags } from "./flags.ts"

export type Invocation =
  | { readonly kind: "version" }
  | { readonly kind: "help"; readonly name?: CommandName | undefined }
  | {
      readonly kind: "command"
      readonly name: CommandName
      readonly flags: Flags<FlagKey>
      readonly operands: ReadonlyArray<string>
      /** How many of those came after `--`. */
      readonly literalCount: number
    }

const isCommand = (word: string): word is CommandName => Object.hasOwn(COMMANDS, word)

const takesValue = ({ value }: Flag) => value !== undefined

function builtIn(word: string, name?: CommandName): Invocation | undefined {
  if (word === "--help" || word === "-h") return { kind: "help", name }
  return word === "--version" ? { kind: "version" } : undefined
}

/** Not strict, since Node's own errors name neither the command nor what it takes. */
function tokensOf(args: Array<string>, flags: ReadonlyArray<Flag>) {
  const options = flags.filter(takesValue).map(({ name }) => [name.replace(/^-+/, ""), { type: "string" }] as const)
  return parseArgs({ args, options: Object.fromEntries(options), strict: false, tokens: true }).tokens
}

function parseCommand(name: CommandName, args: Array<string>): Invocation {
  const command: CommandUsage = COMMANDS[name]
  const keyOf = (word: string) => command.flags.find((key) => FLAGS[key].name === word)
  const known = command.flags.map((key) => FLAGS[key])
  const given = new Map<FlagKey, string | true>()
  const operands: Array<string> = []
  let literalCount = 0

  for (const token of tokensOf(args, known)) {
    if (token.kind === "option-terminator") literalCount = args.length - token.index - 1
    if (token.kind === "positional") operands.push(token.value)
    if (token.kind !== "option") continue
    const { rawName, index, inlineValue } = token
    const word = args[index] ?? rawName
    const request = builtIn(word, name)
    if (request) return request
    const key = keyOf(rawName)
    if (key === undefined) {
      const names = known.map((flag) => flag.name).join(", ")
      throw usageFailure(`There is no option ${word.split("=")[0]}; ${name} takes ${names}.`)
    }
    if (given.has(key)) throw usageFailure(`${rawName} is given twice.`)
    // Node would keep the `=` of `-o=FILE`.
    const value = word.startsWith(`${rawName}=`) ? word.slice(rawName.length + 1) : token.value
    if (!takesValue(FLAGS[key])) {
      if (value !== undefined) throw usageFailure(`${rawName} takes no value.`)
    } else if (!value || (!inlineValue && (value === "--" || keyOf(value) || builtIn(value)))) {
      throw usageFailure(`${rawName} needs a value.`)
    }
    given.set(key, value ?? true)
  }

  if (command.operands === undefined && operands.length > 0) {
    throw usageFailure(`${name} takes only options, not ${operands[0]}.`)
  }
  const values = command.flags.map((key) => [key, given.get(key) ?? (takesValue(FLAGS[key]) ? undefined : false)])
  return { kind: "command", name, flags: Object.fromEntries(values), operands, literalCount }
}

/** Throws a usage failure for what no command takes. Which flags go together is for each command to check. */
export function parseArguments([first = "--help", ...rest]: ReadonlyArray<string>): Invocation {
  if (isCommand(first)) return parseCommand(first, rest)
  const request = builtIn(first)
  if (request) return request
  throw usageFailure(`There is no command ${first}; begin with ${anyOf(Object.keys(COMMANDS))}.`)
}

// The checks of flags that several commands make.

type Given = Partial<Flags<FlagKey>>

export function atMostOne(flags: Given, keys: ReadonlyArray<FlagKey>): void {
  const [one, other] = keys.filter((key) => flags[key]).map((key) => FLAGS[key].name)
  if (other !== undefined) throw usageFailure(`Choose one of ${one} and ${other}.`)
}

export function onlyWith(flags: Given, needed: FlagKey, keys: ReadonlyArray<FlagKey>): void {
  const key = keys.find((key) => flags[key])
  if (key && !flags[needed]) throw usageFailure(`${FLAGS[key].name} needs ${FLAGS[needed].name}.`)
}

export function notStdout(flags: Given, key: FlagKey): void {
  if (flags[key] === "-") throw usageFailure(`${FLAGS[key].name} needs a file, not stdout.`)
}

export type Format = "tree" | "json" | "events"

export function formatOf(flags: Flags<"json" | "events">): Format {
  atMostOne(flags, ["json", "events"])
  return flags.json ? "json" : flags.events ? "events" : "tree"
}

export function parsePort(text = "0"): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text)
  throw usageFailure(`--port takes a whole number from 0 to 65535, not ${text}.`)
}
