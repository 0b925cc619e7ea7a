import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import { usageFailure } from "../failure.ts"
import { filterOptions, parseFilters } from "../filters.ts"
import { flag, valued } from "../options.ts"
import { adapters } from "../providers.ts"
import { noSessions, recentSessions } from "../recent.ts"
import { print, warn } from "../terminal/output.ts"
import { safeJson, safeLine } from "../terminal/sanitise.ts"
import { styleOf } from "../terminal/style.ts"

const RECENT = 20

const config = {
  json: flag("json", 'Print them as {"sessions": [...]}.'),
  all: flag("all", `List more than the latest ${RECENT}.`),
  provider: valued("provider", "NAME", "Only this provider's sessions."),
  ...filterOptions,
}

async function run(given: Command.Command.ParseConfig<typeof config>): Promise<void> {
  const { json, all, provider } = given
  const savers = adapters.filter(({ saved }) => saved).map(({ name }) => name)
  if (provider !== undefined && !savers.includes(provider)) {
    throw usageFailure(`--provider takes ${savers.join(" or ")} here, not ${provider}.`)
  }
  const wanted = { adapters, provider, filters: parseFilters(given) }
  const found = await recentSessions(wanted, all ? Infinity : RECENT + 1)
  const sessions = all ? found : found.slice(0, RECENT)
  if (json) await print([safeJson({ sessions })])
  else if (sessions.length === 0) await print([safeLine(noSessions(wanted))])
  else await print((await import("../views/sessions.ts")).renderSessions(sessions, styleOf(process.stdout)))
  if (found.length > sessions.length) warn(`rollcall: these are the latest ${RECENT}; --all lists the rest.`)
}

export const sessionsCommand = Command.make("sessions", config, (options) =>
  Effect.tryPromise({ try: () => run(options), catch: (error) => error }),
).pipe(Command.withDescription("List the providers' recent sessions that have subagents."))
