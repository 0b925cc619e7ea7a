import { safeLine, subagentCount } from "@agent-rollcall/feed/internal/display"
import type { SavedSession } from "@agent-rollcall/node"
import { anyOf, usageFailure } from "../failure.ts"
import { parseFilters } from "../filters.ts"
import { noSessions, recentSessions } from "../recent.ts"
import { adaptersFor } from "../replay/sources.ts"
import { print, safeJson, warn } from "../terminal/output.ts"
import { fit, type Style, styleOf } from "../terminal/style.ts"
import type { FlagsOf } from "../usage/commands.ts"
import { localTime } from "../views/root.ts"

function* renderSessions(sessions: ReadonlyArray<SavedSession>, style: Style): Generator<string> {
  for (const { updatedAt, provider, subagents, title, cwd, path } of sessions) {
    yield fit(
      [
        [`${localTime(updatedAt)}  `],
        [safeLine(provider), "bold"],
        [`  ${subagentCount(subagents)}  `],
        [cwd === null ? "" : `${safeLine(cwd)}  `, "cyan"],
        [safeLine(title ?? "")],
      ],
      style,
    )
    // Never cut, since it is there to be copied.
    yield `  ${style.paint("dim", safeLine(path))}`
  }
}

const RECENT = 20

export async function run(flags: FlagsOf<"sessions">): Promise<void> {
  const { json, all, provider } = flags
  const adapters = await adaptersFor({ adapter: flags.adapter })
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
