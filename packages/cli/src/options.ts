import * as Options from "@effect/cli/Options"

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
