import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import { usageFailure } from "../failure.ts"
import { dbOption, flag, parsePort, portOption, recordingFlags, valued } from "../options.ts"

const config = {
  // One list, so that a missing or a spare word is named in this command's own terms.
  words: Args.text({ name: "codex|claude PROMPT" }).pipe(
    Args.withDescription("The provider, and what the agent is to do, as one argument."),
    Args.repeated,
  ),
  bin: valued("bin", "FILE", "The provider's binary, if it is not on the PATH under its own name."),
  model: valued("model", "NAME", "The model, if not the provider's default."),
  cwd: valued("cwd", "DIR", "The folder that the agent works in."),
  json: flag("json", 'Print the final state as {"subagents": [...]}.'),
  events: flag("events", "Print each event as a line of JSON."),
  record: valued("record", "FILE", "Write a recording, with keys, tokens and the home path masked."),
  ...recordingFlags,
  db: dbOption("Keep the subagents in a store"),
  serve: flag("serve", "Show the run on a page, with Stop, and print its URL."),
  port: portOption,
}

async function run({ words, json, events, ...rest }: Command.Command.ParseConfig<typeof config>) {
  const [provider, prompt, ...spare] = words
  if (provider !== "codex" && provider !== "claude") {
    throw usageFailure("Name the provider first: rollcall run codex|claude PROMPT.")
  }
  if (!prompt?.trim()) throw usageFailure(`Give a prompt: rollcall run ${provider} PROMPT.`)
  if (spare.length > 0) throw usageFailure("The prompt is one argument: put it in quotes.")
  if (json && events) throw usageFailure("Choose one of --json and --events.")
  if (rest.record === "-") throw usageFailure("--record needs a file, not stdout.")
  if (rest.record === undefined && (rest.blankProse || rest.overwrite)) {
    throw usageFailure(`--${rest.overwrite ? "overwrite" : "blank-prose"} needs --record FILE.`)
  }
  if (rest.port !== undefined && !rest.serve) throw usageFailure("--port needs --serve.")
  const port = rest.serve ? parsePort(rest.port) : undefined
  const { runAgent } = await import("../run/agent.ts")
  await runAgent({ ...rest, provider, prompt, port, format: json ? "json" : events ? "events" : "tree" })
}

// A signal must not cut it short: it answers signals itself, with a Stop.
export const runCommand = Command.make("run", config, (options) =>
  Effect.uninterruptible(Effect.tryPromise({ try: () => run(options), catch: (error) => error })),
).pipe(Command.withDescription("Run an agent and watch its subagents. Ctrl-C stops them all."))
