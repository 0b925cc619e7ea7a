// What `sessions` prints when it is asked about spend.

import { safeLine } from "@agent-rollcall/feed/internal/display"
import type { Measure } from "../listing.ts"
import { noSessions, RECENT, type Wanted } from "../recent.ts"
import { settingsOf } from "../settings.ts"
import { print, safeJson, warn } from "../terminal/output.ts"
import { styleOf } from "../terminal/style.ts"
import type { Flags } from "../usage/flags.ts"
import { renderGroups, renderLegend, renderSessions, renderSum } from "../views/sessions.ts"
import { type SpendSurvey, surveySpend } from "./survey.ts"
import { groupsOf, parseGrouping, rankedSessions, totalOf } from "./totals.ts"

const NONE_READ = "No subagent could be read, but there may be some."

function lackIn({ problems, mayLackSome }: SpendSurvey): string | undefined {
  return problems.length > 0 ? "see the warnings" : mayLackSome ? "a session may not show all of its own" : undefined
}

export async function reportSpend(
  wanted: Wanted,
  measure: Measure | undefined,
  flags: Flags<"json" | "all" | "by" | "prices">,
): Promise<void> {
  const by = parseGrouping(flags.by)
  const { prices } = await settingsOf({ prices: flags.prices, db: undefined, noTranscripts: false })
  const survey = await surveySpend(wanted, prices)
  const total = totalOf(survey)
  const style = styleOf(process.stdout)

  function show(document: object, lines: () => Iterable<string>): Promise<void> {
    if (flags.json) return print([safeJson({ ...document, total, problems: survey.problems })])
    if (total.subagents === 0) return print([survey.mayLackSome ? NONE_READ : safeLine(noSessions(wanted))])
    return print([...lines(), ...renderLegend(total, lackIn(survey), style)])
  }

  if (by !== undefined) {
    const groups = groupsOf(survey, by, measure)
    return show({ by, groups }, () => renderGroups(groups, total, { by, measure }, style))
  }
  const ranked = rankedSessions(survey, measure ?? "cost")
  const sessions = flags.all ? ranked : ranked.slice(0, RECENT)
  await show({ sessions }, () => [...renderSessions(sessions, style), "", ...renderSum(total, ranked.length, style)])
  if (sessions.length < ranked.length) {
    warn(`rollcall: these are the first ${RECENT}, and the total is of all ${ranked.length}; --all lists the rest.`)
  }
}
