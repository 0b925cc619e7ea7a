import { safeLine } from "@agent-rollcall/feed/internal/display"
import { CommandFailure } from "../failure.ts"

interface Named {
  readonly id: string
  readonly name: string | null
}

const LISTED = 5

function describe(candidates: ReadonlyArray<Named>): string {
  const listed = candidates.slice(0, LISTED).map(({ id, name }) => (name === null ? id : `${id} (${name})`))
  return listed.join(", ") + (candidates.length > LISTED ? ` and ${candidates.length - LISTED} more` : "")
}

/** Finds what a person means by an id, a name as the tree shows it, or the start or end of an id. */
export function lookUp<A extends Named>(query: string, candidates: ReadonlyArray<A>): A | undefined {
  const shown = (name: string | null) => safeLine(name ?? "")
  const fromBestToWorst: ReadonlyArray<(candidate: Named) => boolean> = [
    ({ id }) => id === query,
    ({ name }) => shown(name) === query,
    ({ name }) => query.endsWith("…") && shown(name).startsWith(query.slice(0, -1)),
    ({ id }) => id.startsWith(query) || id.endsWith(query),
  ]
  for (const matches of fromBestToWorst) {
    const found = candidates.filter(matches)
    if (found.length > 1) throw new CommandFailure(`"${query}" matches ${found.length} subagents: ${describe(found)}.`)
    if (found.length === 1) return found[0]
  }
  return undefined
}

export const noMatch = (query: string, subagents: ReadonlyArray<Named>) =>
  new CommandFailure(
    `No subagent matches "${query}"; the input has ${subagents.length === 0 ? "none" : describe(subagents)}.`,
  )
