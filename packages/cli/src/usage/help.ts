import manifest from "../../../../package.json" with { type: "json" }
import { type CommandUsage, type CommandName, COMMANDS } from "./commands.ts"
import { type Flag, FLAGS } from "./flags.ts"

export const { version } = manifest

function columns(rows: ReadonlyArray<readonly [term: string, meaning: string]>): Array<string> {
  const width = Math.max(...rows.map(([term]) => term.length))
  return rows.map(([term, meaning]) => `  ${term.padEnd(width)}  ${meaning}`)
}

export const overview = (): Array<string> => [
  `Rollcall ${version}`,
  `${manifest.description}.`,
  "",
  "Usage: rollcall COMMAND [OPTIONS]",
  "",
  ...columns(Object.entries(COMMANDS).map(([name, { summary }]) => [name, summary])),
  "",
  ...columns([
    ["-h, --help", "Show this, or a command's options."],
    ["--version", "Print the version."],
  ]),
]

export function commandHelp(name: CommandName): Array<string> {
  const { summary, usage, operands, flags }: CommandUsage = COMMANDS[name]
  const rowOf = ({ name, value, help }: Flag) => [value === undefined ? name : `${name} ${value}`, help] as const
  return [
    `Usage: rollcall ${name} [OPTIONS] ${usage}`.trimEnd(),
    "",
    summary,
    ...(operands === undefined ? [] : [operands]),
    "",
    ...columns(flags.map((key) => rowOf(FLAGS[key]))),
  ]
}
