// Reads inputs to their end, and prints what was asked for.

import type { Adapter, DiagnosticCode, Rollcall, RollcallOptions, Subagent } from "@agent-rollcall/core"
import { subagentCount } from "@agent-rollcall/feed/internal/display"
import { HISTORY_BYTES } from "@agent-rollcall/node/internal"
import { AlreadyReported, usageFailure } from "../failure.ts"
import { type Filters, isNarrowed, matching, parseFilters } from "../filters.ts"
import { type Order, selected } from "../listing.ts"
import { parseOrder, sorted } from "../order.ts"
import type { PageFlags } from "../page.ts"
import { type Destination, type InputOptions, replayInputs, STDIN } from "../replay/input.ts"
import { adaptersFor, openDestination, pathsOf } from "../replay/sources.ts"
import { homesOf, settingsOf } from "../settings.ts"
import { outliveReader, print, warn } from "../terminal/output.ts"
import { styleOf } from "../terminal/style.ts"
import { atMostOne, formatOf, notStdout, onlyWith } from "../usage/arguments.ts"
import type { FlagsOf } from "../usage/commands.ts"
import type { Flags } from "../usage/flags.ts"
import { explainView } from "../views/explain.ts"
import { renderRecords } from "../views/records.ts"
import { transcriptView } from "../views/transcript.ts"
import { eventsView, type OutputView } from "../views/view.ts"

type Report = InputOptions & { readonly order: Order | undefined } & Flags<
    "json" | "events" | "explain" | "transcript" | "html"
  > &
  PageFlags

/** Undefined where only the final records are shown. */
function chooseView(
  rollcall: Rollcall,
  { json, events, explain, transcript, filters }: Report,
): OutputView | undefined {
  if (events) return eventsView(rollcall, matching(filters))
  if (explain !== undefined) return explainView(rollcall, explain, styleOf(process.stdout))
  return transcript === undefined ? undefined : transcriptView(rollcall, transcript, json)
}

/** A failure that a follow-up came after is not left out in silence. */
function noteEarlierRuns(subagents: ReadonlyArray<Subagent>, filters: Filters): void {
  const [isShown, wouldBe] = [matching(filters), matching({ ...filters, anyRun: true })]
  const { length } = subagents.filter((subagent) => wouldBe(subagent) && !isShown(subagent))
  if (length > 0) warn(`rollcall: --any-run would add ${subagentCount(length)} with such an end in an earlier run.`)
}

async function report(destination: Destination, paths: ReadonlyArray<string>, options: Report): Promise<void> {
  const { rollcall } = destination
  const { html, json, filters } = options
  if (html !== undefined || destination.db !== undefined) outliveReader()
  const view = chooseView(rollcall, options)
  const page = html === undefined ? undefined : (await import("../page.ts")).pageFile(rollcall, html, options, paths)
  const warned = new Set<DiagnosticCode>()
  rollcall.onDiagnostic(({ code }) => void warned.add(code))
  const { isWhole } = await replayInputs(destination, paths, options, view)
  async function records(): Promise<Iterable<string>> {
    const all = await destination.listing()
    const isUnread = all.subagents.length === 0 && (warned.size > 0 || !isWhole)
    const ifNone = isUnread ? "read" : isNarrowed(filters) ? "match" : "exist"
    const lack = warned.has("unlisted_child") ? "see the warnings" : undefined
    if (!json) noteEarlierRuns(all.subagents, filters)
    return renderRecords(sorted(selected(all, filters), options.order), json, { ifNone, lack })
  }
  await print(await (view?.finish() ?? records()))
  await page?.write(filters)
  if (!isWhole) throw new AlreadyReported()
}

function checkUsage(flags: FlagsOf<"replay">): void {
  atMostOne(flags, ["json", "events", "explain"])
  atMostOne(flags, ["events", "explain", "transcript"])
  const ofOneChild = (["explain", "transcript"] as const).find((key) => flags[key])
  const ofRecordings = ofOneChild ?? (flags.html === undefined ? undefined : "html")
  if (ofRecordings && flags.db) throw usageFailure(`--${ofRecordings} reads recordings alone: leave out --db.`)
  if (ofOneChild && flags.status) throw usageFailure(`--${ofOneChild} is about one child: leave out --status.`)
  notStdout(flags, "html")
  onlyWith(flags, "html", ["overwrite", "noMask", "blankProse"])
  atMostOne(flags, ["follow", ofRecordings ?? "status"])
}

/** Which child is meant is known only at the end, and a pipe cannot be read again then. */
const keepingTranscripts = (adapters: ReadonlyArray<Adapter>): RollcallOptions => ({
  transcripts: true,
  transcriptSources: homesOf(adapters),
  limits: { transcriptBytes: HISTORY_BYTES, allTranscriptsBytes: 4 * HISTORY_BYTES },
})

export async function run(flags: FlagsOf<"replay">, operands: ReadonlyArray<string>): Promise<void> {
  checkUsage(flags)
  if (operands.length === 0 && !flags.last && process.stdin.isTTY) {
    throw usageFailure("Name a recording to replay, or pipe one in. --last opens your latest session.")
  }
  const options = {
    ...flags,
    adapters: await adaptersFor(flags),
    filters: parseFilters(flags),
    order: parseOrder(flags),
  }
  const settings = { ...(await settingsOf(flags)), ...(flags.transcript && keepingTranscripts(options.adapters)) }
  const [first = STDIN, ...others] = await pathsOf(operands, options)
  const paths = [first, ...others]
  const destination = await openDestination(paths, options, settings)
  try {
    if (!flags.follow) return await report(destination, paths, options)
    const { followOnScreen } = await import("../replay/follow.ts")
    await followOnScreen(destination.rollcall, first, options, formatOf(flags), options.order)
  } finally {
    await destination.close()
  }
}
