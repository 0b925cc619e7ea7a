import * as Options from "@effect/cli/Options"
import { usageFailure } from "./failure.ts"

export const flag = (name: string, description: string) =>
  Options.boolean(name).pipe(Options.withDescription(description))

export const valued = (name: string, placeholder: string, description: string) =>
  Options.text(name).pipe(
    Options.withPseudoName(placeholder),
    Options.withDescription(description),
    Options.withDefault(undefined),
  )

export const recordingFlags = {
  blankProse: flag("blank-prose", "Leave all prose out of the recording, as for a bug report."),
  overwrite: flag("overwrite", "Replace the recording's file if it exists."),
}

export const dbOption = (purpose: string) => valued("db", "DB", `${purpose}: a SQLite file, or a postgres:// URL.`)

export const portOption = valued("port", "N", "The page's port on 127.0.0.1. The default is a free one.")

export function parsePort(text = "0"): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text)
  throw usageFailure(`--port takes a whole number from 0 to 65535, not ${text}.`)
}
