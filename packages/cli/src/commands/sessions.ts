import { safeLine } from "@agent-rollcall/feed/internal/display"
import { anyOf, usageFailure } from "../failure.ts"
import { parseFilters } from "../filters.ts"
import { parseMeasure } from "../order.ts"
import { noSessions, RECENT, recentSessions } from "../recent.ts"
import { adaptersFor } from "../replay/sources.ts"
import { print, safeJson, warn } from "../terminal/output.ts"
import { styleOf } from "../terminal/style.ts"
import type { FlagsOf } from "../usage/commands.ts"
import { renderSessions } from "../views/sessions.ts"

export async function run(flags: FlagsOf<"sessions">): Promise<void> {
  const { json, all, provider } = flags
  const adapters = await adaptersFor({ adapter: flags.adapter })
  const savers = adapters.filter(({ saved }) => saved).map(({ name }) => name)
  if (provider !== undefined && !savers.includes(provider)) {
    throw usageFailure(`--provider takes ${anyOf(savers)} here, not ${provider}.`)
  }
  const wanted = { adapters, provider, filters: parseFilters(flags) }
  const measure = parseMeasure(flags.sort)
  if (measure !== undefined || flags.by !== undefined) {
    return (await import("../spend/report.ts")).reportSpend(wanted, measure, flags)
  }
  if (flags.prices !== undefined) throw usageFailure("--prices needs --sort or --by.")
  const found = await recentSessions(wanted, all ? Infinity : RECENT + 1)
  const sessions = all ? found : found.slice(0, RECENT)
  if (json) await print([safeJson({ sessions })])
  else if (sessions.length === 0) await print([safeLine(noSessions(wanted))])
  else await print(renderSessions(sessions, styleOf(process.stdout)))
  if (found.length > sessions.length) warn(`rollcall: these are the latest ${RECENT}; --all lists the rest.`)
}
