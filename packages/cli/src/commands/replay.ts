import type { Rollcall } from "@agent-rollcall/core"
import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import { AlreadyReported, usageFailure } from "../failure.ts"
import { filterOptions, matching, parseFilters } from "../filters.ts"
import { STDIN } from "../input.ts"
import { dbOption, flag, valued } from "../options.ts"
import { type Destination, openDestination } from "../replay/destination.ts"
import { type Outcome, type Reading, replayInput } from "../replay/input.ts"
import { adaptersFor, pathsOf, sourceOptions } from "../replay/sources.ts"
import { print } from "../terminal/output.ts"
import { styleOf } from "../terminal/style.ts"
import { explainView } from "../views/explain.ts"
import { eventsView } from "../views/json.ts"
import { renderRecords } from "../views/records.ts"
import { transcriptView } from "../views/transcript.ts"
import type { View } from "../views/view.ts"

const config = {
  ...sourceOptions,
  json: flag("json", 'Print the final state as {"subagents": [...]}.'),
  events: flag("events", "Print each event as a line of JSON."),
  html: valued("html", "FILE", "Also write the timeline page, as one file."),
  ...filterOptions,
  db: dbOption("Keep the subagents in a store"),
  explain: valued("explain", "ID", "List the input lines that moved one child, and the rule that each met."),
  transcript: valued("transcript", "ID", "Print what one child said and did."),
}

type Config = Command.Command.ParseConfig<typeof config>

type Job = Config & Reading

function checkUsage(options: Config): void {
  const outputs = (["json", "events", "explain", "transcript"] as const).filter((name) => options[name])
  if (outputs.length > 1) throw usageFailure(`Choose one of --${outputs.join(" and --")}.`)
  const ofRecordings = (["explain", "transcript", "html"] as const).find((name) => options[name])
  if (options.db !== undefined && ofRecordings) {
    throw usageFailure(`--${ofRecordings} reads recordings alone: leave out --db.`)
  }
  if ((options.explain ?? options.transcript) !== undefined && options.status !== undefined) {
    throw usageFailure(`--${outputs[0]} is about one child: leave out --status.`)
  }
  if (options.html === "-") throw usageFailure("--html needs a file, not stdout.")
  const clash = options.follow && (ofRecordings ?? (options.status && "status"))
  if (clash) throw usageFailure(`Choose one of --follow and --${clash}.`)
  if (options.paths.length === 0 && !options.last && process.stdin.isTTY) {
    throw usageFailure("Name a recording to replay, or pipe one in. --last opens your latest session.")
  }
}

/** Undefined where only the final records are shown. */
function chooseView(rollcall: Rollcall, { events, explain, transcript, filters }: Job): View | undefined {
  if (events) return eventsView(rollcall, matching(filters))
  const style = styleOf(process.stdout)
  if (explain !== undefined) return explainView(rollcall, explain, style)
  return transcript === undefined ? undefined : transcriptView(rollcall, transcript, style)
}

async function replayAll(destination: Destination, paths: ReadonlyArray<string>, options: Job): Promise<void> {
  const view = chooseView(destination.rollcall, options)
  const { html } = options
  const page =
    html === undefined ? undefined : (await import("../replay/page-file.ts")).pageFile(destination, html, paths)
  const outcomes: Array<Outcome> = []
  for (const path of paths) outcomes.push(await replayInput(destination, path, options, view))
  if (outcomes.some((outcome) => outcome !== "unread") || destination.rollcall.list().length > 0) {
    const wanted = async () => (await destination.subagents()).filter(matching(options.filters))
    await print(view?.finish() ?? (await renderRecords(await wanted(), options.json)))
    await page?.write(matching(options.filters))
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
  checkUsage(given)
  const options = { ...given, adapters: await adaptersFor(given), filters: parseFilters(given) }
  const named = await pathsOf(options)
  const paths = named.length > 0 ? named : [STDIN]
  const destination = await openDestination(options)
  await (options.follow ? followOne : replayAll)(destination, paths, options).finally(destination.close)
}

export const replayCommand = Command.make("replay", config, (options) => {
  const replaying = Effect.tryPromise({ try: () => run(options), catch: (error) => error })
  // Following answers signals itself, to print the final state.
  return options.follow ? Effect.uninterruptible(replaying) : replaying
}).pipe(Command.withDescription("Show the subagents in recordings, or in the sessions that a provider saved."))
