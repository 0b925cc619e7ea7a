import { safeLine } from "@agent-rollcall/feed/internal/display"
import { usageFailure } from "../failure.ts"
import { parseFilters } from "../filters.ts"
import { anyOf } from "../phrases.ts"
import { adapters } from "../providers.ts"
import { noSessions, recentSessions } from "../recent.ts"
import { print, warn } from "../terminal/output.ts"
import { safeJson } from "../terminal/sanitise.ts"
import { styleOf } from "../terminal/style.ts"
import type { FlagsOf } from "../usage/commands.ts"
import { renderSessions } from "../views/sessions.ts"

const RECENT = 20

export async function run(flags: FlagsOf<"sessions">): Promise<void> {
  const { json, all, provider } = flags
  const savers = adapters.filter(({ saved }) => saved).map(({ name }) => name)
  if (provider !== undefined && !savers.includes(provider)) {
    throw usageFailure(`--provider takes ${anyOf(savers)} here, not ${provider}.`)
  }
  const wanted = { adapters, provider, filters: parseFilters(flags) }
  const found = await recentSessions(wanted, all ? Infinity : RECENT + 1)
  const sessions = all ? found : found.slice(0, RECENT)
  if (json) await print([safeJson({ sessions })])
  else if (sessions.length === 0) await print([safeLine(noSessions(wanted))])
  else await print(renderSessions(sessions, styleOf(process.stdout)))
  if (found.length > sessions.length) warn(`rollcall: these are the latest ${RECENT}; --all lists the rest.`)
}
