// Reads inputs to their end, and prints what was asked for.

import type { DiagnosticCode, Rollcall } from "@agent-rollcall/core"
import { AlreadyReported, usageFailure } from "../failure.ts"
import { isNarrowed, matching, parseFilters } from "../filters.ts"
import { type Destination, type InputOptions, replayInputs, STDIN } from "../replay/input.ts"
import { adaptersFor, openDestination, pathsOf } from "../replay/sources.ts"
import { outliveReader, print } from "../terminal/output.ts"
import { styleOf } from "../terminal/style.ts"
import { atMostOne, formatOf, notStdout, onlyWith } from "../usage/arguments.ts"
import type { FlagsOf } from "../usage/commands.ts"
import type { Flags } from "../usage/flags.ts"
import { explainView, transcriptView } from "../views/child.ts"
import { renderRecords } from "../views/records.ts"
import { eventsView, type OutputView } from "../views/view.ts"

type Report = InputOptions & Flags<"json" | "events" | "explain" | "transcript" | "html" | "overwrite">

/** Undefined where only the final records are shown. */
function chooseView(rollcall: Rollcall, { events, explain, transcript, filters }: Report): OutputView | undefined {
  if (events) return eventsView(rollcall, matching(filters))
  const style = styleOf(process.stdout)
  if (explain !== undefined) return explainView(rollcall, explain, style)
  return transcript === undefined ? undefined : transcriptView(rollcall, transcript, style)
}

async function report(destination: Destination, paths: ReadonlyArray<string>, options: Report): Promise<void> {
  const { rollcall } = destination
  const { html, overwrite, json, filters } = options
  if (html !== undefined || destination.db !== undefined) outliveReader()
  const view = chooseView(rollcall, options)
  const page = html === undefined ? undefined : (await import("../page.ts")).pageFile(rollcall, html, overwrite, paths)
  const warned = new Set<DiagnosticCode>()
  rollcall.onDiagnostic(({ code }) => void warned.add(code))
  const { isWhole } = await replayInputs(destination, paths, options, view)
  const isWanted = matching(filters)
  async function records(): Promise<Iterable<string>> {
    const all = await destination.subagents()
    const isUnread = all.length === 0 && (warned.size > 0 || !isWhole)
    const ifNone = isUnread ? "read" : isNarrowed(filters) ? "match" : "exist"
    return renderRecords(all.filter(isWanted), json, { ifNone, lacksSome: warned.has("unlisted_child") })
  }
  await print(view?.finish() ?? (await records()))
  await page?.write(isWanted)
  if (!isWhole) throw new AlreadyReported()
}

function checkUsage(flags: FlagsOf<"replay">): void {
  atMostOne(flags, ["json", "events", "explain", "transcript"])
  const ofOneChild = (["explain", "transcript"] as const).find((key) => flags[key])
  const ofRecordings = ofOneChild ?? (flags.html === undefined ? undefined : "html")
  if (ofRecordings && flags.db) throw usageFailure(`--${ofRecordings} reads recordings alone: leave out --db.`)
  if (ofOneChild && flags.status) throw usageFailure(`--${ofOneChild} is about one child: leave out --status.`)
  notStdout(flags, "html")
  onlyWith(flags, "html", ["overwrite"])
  atMostOne(flags, ["follow", ofRecordings ?? "status"])
}

export async function run(flags: FlagsOf<"replay">, operands: ReadonlyArray<string>): Promise<void> {
  checkUsage(flags)
  if (operands.length === 0 && !flags.last && process.stdin.isTTY) {
    throw usageFailure("Name a recording to replay, or pipe one in. --last opens your latest session.")
  }
  const options = { ...flags, adapters: await adaptersFor(flags), filters: parseFilters(flags) }
  const [first = STDIN, ...others] = await pathsOf(operands, options)
  const paths = [first, ...others]
  const destination = await openDestination(paths, options)
  try {
    if (!flags.follow) return await report(destination, paths, options)
    const { followOnScreen } = await import("../replay/follow.ts")
    await followOnScreen(destination.rollcall, first, options, formatOf(flags))
  } finally {
    await destination.close()
  }
}
