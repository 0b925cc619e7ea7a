// Every flag is defined once, so it means the same in each command that takes it. Released flags never change.

export interface Flag {
  /** As it is typed. */
  readonly name: string
  /** What the help calls its value. A flag with none is a switch. */
  readonly value?: string
  readonly help: string
}

export const FLAGS = {
  json: { name: "--json", help: "Print the result as one JSON document." },
  events: { name: "--events", help: "Print each event as a line of JSON." },
  explain: { name: "--explain", value: "ID", help: "List the input lines that moved one child, with their rules." },
  transcript: { name: "--transcript", value: "ID", help: "Print what one child said and did." },
  html: { name: "--html", value: "FILE", help: "Also write the timeline page as one file, with secrets masked." },
  noMask: { name: "--no-mask", help: "Leave secrets and paths in the page's file." },

  last: { name: "--last", help: "Open the latest saved session that has subagents." },
  follow: { name: "--follow", help: "Go on showing saved sessions as they grow, until Ctrl-C." },
  keepOpen: { name: "--keep-open", help: "Leave children open at the end of the input." },
  adapter: { name: "--adapter", value: "FILE", help: "Load a module, and try the adapters that it exports first." },

  provider: { name: "--provider", value: "NAME", help: "Such as codex. Paths are read as it; a list shows only it." },
  root: { name: "--root", value: "ID", help: "Only the roots whose id starts with this." },
  status: { name: "--status", value: "LIST", help: "Only these statuses, such as failed,unknown." },
  anyRun: { name: "--any-run", help: "Let --status match a run that a follow-up came after, too." },
  since: { name: "--since", value: "WHEN", help: "Only from then on: 2026-03-31, 2026-03-31T14:00 or 2d." },
  until: { name: "--until", value: "WHEN", help: "Only up to this time, or to the end of this day." },
  all: { name: "--all", help: "List them all, not only the first 20." },

  sort: { name: "--sort", value: "KEY", help: "The biggest first, by tokens, cost or time." },
  flat: { name: "--flat", help: "With --sort: one ranking of all the subagents, with no tree." },
  by: { name: "--by", value: "GROUP", help: "Total what the subagents spent, by day, model or role." },

  bin: { name: "--bin", value: "FILE", help: "The provider's binary, if it is not on the PATH." },
  model: { name: "--model", value: "NAME", help: "The model, if not the provider's default." },
  cwd: { name: "--cwd", value: "DIR", help: "The folder that the agent works in." },
  maxTokens: { name: "--max-tokens", value: "N", help: "Stop everything once the run has spent more tokens." },
  maxUsd: { name: "--max-usd", value: "N", help: "Stop everything once the run has spent more dollars." },
  prices: { name: "--prices", value: "FILE", help: "Prices that come before the built-in list, as JSON." },

  record: { name: "--record", value: "FILE", help: "Also write a recording, with secrets masked." },
  output: { name: "-o", value: "FILE", help: "The file to write." },
  blankProse: { name: "--blank-prose", help: "Leave all prose out of the file, as for a bug report." },
  overwrite: { name: "--overwrite", help: "Replace the file to write, whatever it holds." },

  db: { name: "--db", value: "DB", help: "The store: a SQLite file, or a postgres:// URL." },
  noTranscripts: { name: "--no-transcripts", help: "Do not store what the children say and do." },
  serve: { name: "--serve", help: "Show the run on a page, with Stop, and print its URL." },
  port: { name: "--port", value: "N", help: "The page's port on 127.0.0.1. The default is a free one." },

  config: { name: "--config", value: "FILE", help: "The default provider, the roles and the limits, as JSON." },
  caller: { name: "--caller", value: "ID", help: "The subagents' root. The default is the caller's session id." },
} as const satisfies Record<string, Flag>

export type FlagKey = keyof typeof FLAGS

/** What was given for some flags. */
export type Flags<Key extends FlagKey> = {
  readonly [K in Key]: (typeof FLAGS)[K] extends { value: string } ? string | undefined : boolean
}
