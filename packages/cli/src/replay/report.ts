// Reads inputs to their end, and prints what was asked for.

import type { DiagnosticCode, Rollcall } from "@agent-rollcall/core"
import { AlreadyReported } from "../failure.ts"
import { isNarrowed, matching } from "../filters.ts"
import { outliveReader, print } from "../terminal/output.ts"
import { styleOf } from "../terminal/style.ts"
import type { Flags } from "../usage/flags.ts"
import { explainView } from "../views/explain.ts"
import { eventsView } from "../views/json.ts"
import { renderRecords } from "../views/records.ts"
import { transcriptView } from "../views/transcript.ts"
import type { View } from "../views/view.ts"
import type { Destination } from "./destination.ts"
import { type Reading, replayInputs } from "./input.ts"

type Report = Reading & Flags<"json" | "events" | "explain" | "transcript" | "html" | "overwrite">

/** Undefined where only the final records are shown. */
function chooseView(rollcall: Rollcall, { events, explain, transcript, filters }: Report): View | undefined {
  if (events) return eventsView(rollcall, matching(filters))
  const style = styleOf(process.stdout)
  if (explain !== undefined) return explainView(rollcall, explain, style)
  return transcript === undefined ? undefined : transcriptView(rollcall, transcript, style)
}

export async function report(destination: Destination, paths: ReadonlyArray<string>, options: Report): Promise<void> {
  const { rollcall } = destination
  const { html, overwrite, json, filters } = options
  if (html !== undefined || destination.db !== undefined) outliveReader()
  const view = chooseView(rollcall, options)
  const page =
    html === undefined ? undefined : (await import("./page-file.ts")).pageFile(rollcall, html, overwrite, paths)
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
