import { createRollcall } from "@agent-rollcall/core"
import { listSessions, replayPath, type SavedSession } from "@agent-rollcall/node"
import { homedir } from "node:os"
import { anyOf } from "./failure.ts"
import { matching } from "./filters.ts"
import { type InputOptions, problemText } from "./replay/input.ts"
import { warn } from "./terminal/output.ts"

export type Wanted = Omit<InputOptions, "keepOpen">

/** How many sessions a list has, without `--all`. */
export const RECENT = 20

/** Heads do not tell how children ended, so this reads the whole session. */
async function hasMatch({ path }: SavedSession, { adapters, filters }: Wanted): Promise<boolean> {
  const rollcall = createRollcall()
  await replayPath(rollcall, path, { adapters })
  return rollcall.list().some(matching(filters))
}

/** The latest sessions with subagents in the providers' homes. */
export async function recentSessions(wanted: Wanted, most: number): Promise<Array<SavedSession>> {
  const { adapters, provider, filters } = wanted
  const all = await listSessions({ ...filters, adapters, provider, onProblem: (problem) => warn(problemText(problem)) })
  const kept: Array<SavedSession> = []
  for (const session of all) {
    if (kept.length === most) break
    if (filters.status === undefined || (await hasMatch(session, wanted))) kept.push(session)
  }
  return kept
}

export function noSessions({ adapters, provider, filters }: Wanted): string {
  const homes = adapters.flatMap(({ name, saved }) =>
    saved && (provider ?? name) === name ? [saved.home(process.env, homedir())] : [],
  )
  if (homes.length === 0) return `The saved sessions of ${provider} cannot be read.`
  const isFiltered = Object.values(filters).some((value) => value !== undefined)
  return `No session with subagents${isFiltered ? " that passes the filters" : ""} is in ${anyOf(homes)}.`
}
