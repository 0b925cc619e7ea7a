import type { Adapter, Rollcall } from "@agent-rollcall/core"
import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import { AlreadyReported, CommandFailure, usageFailure } from "../failure.ts"
import { filterOptions, matching, parseFilters } from "../filters.ts"
import { STDIN } from "../input.ts"
import { dbOption, flag, valued } from "../options.ts"
import { loadAdapters } from "../outside-adapter.ts"
import { adapters as builtIn } from "../providers.ts"
import { noSessions, recentSessions } from "../recent.ts"
import { type Destination, inMemory } from "../replay/destination.ts"
import { type Outcome, type Reading, replayInput } from "../replay/input.ts"
import { print } from "../terminal/output.ts"
import { styleOf } from "../terminal/style.ts"
import { explainView } from "../views/explain.ts"
import { eventsView } from "../views/json.ts"
import { renderRecords } from "../views/records.ts"
import { transcriptView } from "../views/transcript.ts"
import type { View } from "../views/view.ts"

const namesOf = (adapters: ReadonlyArray<Adapter>) => adapters.map(({ name }) => name)

const config = {
  paths: Args.text({ name: "PATH" }).pipe(
    Args.withDescription("A recording, a saved session, a folder of them, or - for stdin."),
    Args.repeated,
  ),
  json: flag("json", 'Print the final state as {"subagents": [...]}.'),
  events: flag("events", "Print each event as a line of JSON."),
  keepOpen: flag("keep-open", "Leave children open at the end of the input."),
  last: flag("last", "Open the latest saved session that has subagents."),
  follow: flag("follow", "Go on showing saved sessions as they grow, until Ctrl-C."),
  ...filterOptions,
  db: dbOption("Keep the subagents in a store"),
  provider: valued("provider", "NAME", `Read the input as ${namesOf(builtIn).join(" or ")}, with no detection.`),
  adapter: valued("adapter", "FILE", "Load a module, and try the adapters that it exports first."),
  explain: valued("explain", "ID", "List the input lines that moved one child, and the rule that each met."),
  transcript: valued("transcript", "ID", "Print what one child said and did."),
}

type Config = Command.Command.ParseConfig<typeof config>

type Job = Config & Reading

async function adaptersFor({ adapter }: Config): Promise<ReadonlyArray<Adapter>> {
  const outside = adapter === undefined ? [] : await loadAdapters(adapter)
  return [...outside, ...builtIn.filter(({ name }) => !namesOf(outside).includes(name))]
}

function checkUsage(options: Job): void {
  const { paths, provider } = options
  const providers = namesOf(options.adapters)
  const outputs = (["json", "events", "explain", "transcript"] as const).filter((name) => options[name])
  if (outputs.length > 1) throw usageFailure(`Choose one of --${outputs.join(" and --")}.`)
  if (options.db !== undefined && (options.explain ?? options.transcript) !== undefined) {
    throw usageFailure(`--${outputs[0]} reads recordings alone: leave out --db.`)
  }
  if (provider !== undefined && !providers.includes(provider)) {
    throw usageFailure(`There is no provider named ${provider}; use ${providers.join(" or ")}.`)
  }
  const ofOneChild = options.explain ?? options.transcript
  if (ofOneChild !== undefined && options.status !== undefined) {
    throw usageFailure(`--${outputs[0]} is about one child: leave out --status.`)
  }
  if (options.last && paths.length > 0) throw usageFailure("Choose one of --last and a path.")
  if (options.follow) {
    if (!options.last && (paths.length !== 1 || paths[0] === STDIN))
      throw usageFailure("--follow takes one path, or --last.")
    const clash = (["explain", "transcript", "status"] as const).find((name) => options[name])
    if (clash) throw usageFailure(`Choose one of --follow and --${clash}.`)
  }
  if (paths.length === 0 && !options.last && process.stdin.isTTY) {
    throw usageFailure("Name a recording to replay, or pipe one in. --last opens your latest session.")
  }
  if (paths.indexOf(STDIN) !== paths.lastIndexOf(STDIN)) throw usageFailure("Stdin can be read only once.")
}

/** Undefined where only the final records are shown. */
function chooseView(rollcall: Rollcall, { events, explain, transcript, filters }: Job): View | undefined {
  if (events) return eventsView(rollcall, matching(filters))
  const style = styleOf(process.stdout)
  if (explain !== undefined) return explainView(rollcall, explain, style)
  return transcript === undefined ? undefined : transcriptView(rollcall, transcript, style)
}

async function pathsOf(options: Job): Promise<ReadonlyArray<string>> {
  if (!options.last) return options.paths.length > 0 ? options.paths : [STDIN]
  const [latest] = await recentSessions(options, 1)
  if (latest === undefined) throw new CommandFailure(noSessions(options))
  return [latest.path]
}

async function replayAll(destination: Destination, paths: ReadonlyArray<string>, options: Job): Promise<void> {
  const view = chooseView(destination.rollcall, options)
  const outcomes: Array<Outcome> = []
  for (const path of paths) outcomes.push(await replayInput(destination, path, options, view))
  if (outcomes.some((outcome) => outcome !== "unread") || destination.rollcall.list().length > 0) {
    const wanted = async () => (await destination.subagents()).filter(matching(options.filters))
    await print(view?.finish() ?? (await renderRecords(await wanted(), options.json)))
  }
  if (outcomes.some((outcome) => outcome !== "read")) throw new AlreadyReported()
}

async function followOne(
  { rollcall }: Destination,
  [path = STDIN]: ReadonlyArray<string>,
  options: Job,
): Promise<void> {
  const { follow } = await import("../replay/follow.ts")
  await follow(rollcall, path, options, options.json ? "json" : options.events ? "events" : "tree")
}

async function run(given: Config): Promise<void> {
  const options = { ...given, adapters: await adaptersFor(given), filters: parseFilters(given) }
  checkUsage(options)
  const paths = await pathsOf(options)
  const { db, keepOpen } = options
  const destination = db === undefined ? inMemory() : await (await import("../replay/stored.ts")).inStore(db, keepOpen)
  await (options.follow ? followOne : replayAll)(destination, paths, options).finally(destination.close)
}

export const replayCommand = Command.make("replay", config, (options) => {
  const replaying = Effect.tryPromise({ try: () => run(options), catch: (error) => error })
  // Following answers signals itself, to print the final state.
  return options.follow ? Effect.uninterruptible(replaying) : replaying
}).pipe(Command.withDescription("Show the subagents in recordings, or in the sessions that a provider saved."))
