// The checks of flags that several commands make.

import { usageFailure } from "../failure.ts"
import type { Format } from "../views/display.ts"
import { type FlagKey, FLAGS, type Flags } from "./flags.ts"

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

export function formatOf(flags: Flags<"json" | "events">): Format {
  atMostOne(flags, ["json", "events"])
  return flags.json ? "json" : flags.events ? "events" : "tree"
}

export function parsePort(text = "0"): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text)
  throw usageFailure(`--port takes a whole number from 0 to 65535, not ${text}.`)
}
