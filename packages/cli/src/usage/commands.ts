// What each command takes. Its code is in ../commands, and is loaded only when it runs.

import { AGENTS } from "../providers.ts"
import type { FlagKey, Flags } from "./flags.ts"

export interface CommandUsage {
  readonly summary: string
  /** What follows its name, apart from the optional flags. */
  readonly usage: string
  /** Explains the arguments that are not flags. A command with none takes none. */
  readonly operands?: string
  readonly flags: ReadonlyArray<FlagKey>
}

export const SOURCE_FLAGS = ["last", "follow", "keepOpen", "adapter", "provider"] as const
export const SETTING_FLAGS = ["db", "noTranscripts", "prices"] as const
export const FILTER_FLAGS = ["root", "status", "anyRun", "since", "until"] as const

const PATH = "PATH is a recording, a saved session or database, a folder, or - for stdin."
const NAMED = [...AGENTS].flatMap(([name, { needsCommand }]) => (needsCommand ? [] : name))

export const COMMANDS = {
  run: {
    summary: "Run an agent and watch its subagents. Ctrl-C stops them all.",
    usage: "AGENT PROMPT [-- ARG...]",
    operands: [
      `AGENT is one of ${NAMED.join(", ")}.`,
      "For any other that speaks ACP: rollcall run acp PROMPT -- COMMAND...",
      "PROMPT is what the agent is to do, as one argument. Each ARG goes to the agent.",
    ].join("\n"),
    flags: [
      "json",
      "events",
      "sort",
      "flat",
      "bin",
      "model",
      "cwd",
      "maxTokens",
      "maxUsd",
      "record",
      "blankProse",
      "overwrite",
      ...SETTING_FLAGS,
      "serve",
      "port",
    ],
  },
  replay: {
    summary: "Show the subagents in recordings or saved sessions.",
    usage: "[PATH...]",
    operands: PATH,
    flags: [
      "json",
      "events",
      "sort",
      "flat",
      "explain",
      "transcript",
      "html",
      "noMask",
      "blankProse",
      "overwrite",
      ...SOURCE_FLAGS,
      ...FILTER_FLAGS,
      ...SETTING_FLAGS,
    ],
  },
  serve: {
    summary: "Show recordings, saved sessions or a store on a timeline page.",
    usage: "[PATH...]",
    operands: PATH,
    flags: [...SOURCE_FLAGS, ...SETTING_FLAGS, "port"],
  },
  sessions: {
    summary: "List the providers' recent sessions that have subagents, or total their spend.",
    usage: "",
    flags: ["json", "all", "sort", "by", "prices", "adapter", "provider", ...FILTER_FLAGS],
  },
  record: {
    summary: "Sit between an app and its provider, and record what passes.",
    usage: "-o FILE -- COMMAND...",
    operands: "COMMAND is the provider's binary and its arguments.",
    flags: ["output", "blankProse", "overwrite"],
  },
  show: {
    summary: "Show the subagents in a store. It never writes.",
    usage: "--db DB",
    flags: ["db", "json", "events", "sort", "flat", "transcript", "provider", ...FILTER_FLAGS],
  },
  recover: {
    summary: "Close the subagents that dead hosts left open in a store.",
    usage: "--db DB",
    flags: ["db", "json"],
  },
  mcp: {
    summary: "Let an agent delegate to other agents, over MCP on stdio.",
    usage: "--config FILE",
    flags: ["config", ...SETTING_FLAGS, "caller"],
  },
} as const satisfies Record<string, CommandUsage>

export type CommandName = keyof typeof COMMANDS

export type FlagsOf<Name extends CommandName> = Flags<(typeof COMMANDS)[Name]["flags"][number]>
