// The files that could not be read as a thread's, and yet may be a child's.

import { resolve } from "node:path"
import type { PathClues } from "@agent-rollcall/core/adapter"
import type { Adapter } from "@agent-rollcall/core"
import type { PathProblem, SearchOptions } from "./options.ts"
import type { Found, OtherFile } from "./search.ts"

export const UNKNOWN_FORMAT = "This may be a subagent's file, but its format is not known, so it is skipped."

export interface Suspect extends PathClues {
  readonly path: string
  /** Undefined if it could be read, and is in no known format. */
  readonly problem: PathProblem | undefined
  readonly isAskedFor: boolean
}

export type Suspects = (adapter: Adapter) => ReadonlyArray<Suspect>

const cluesIn = ({ saved }: Adapter, path: string) => saved?.cluesIn?.(resolve(path))

export function suspectsIn({ others, strays }: Omit<Found, "threads">, adapter: Adapter): Array<Suspect> {
  function suspect({ path, kind }: OtherFile, isAskedFor: boolean): Array<Suspect> {
    if (kind === "empty" || (kind === "recording" && isAskedFor)) return []
    const clues = cluesIn(adapter, path)
    const problem = typeof kind === "object" ? kind : undefined
    if (clues?.parentId === null || (problem === undefined && clues?.id === undefined)) return []
    return [{ ...clues, path, problem, isAskedFor }]
  }
  return [...others.flatMap((file) => suspect(file, true)), ...strays.flatMap((file) => suspect(file, false))]
}

export function suspectsOf(found: Omit<Found, "threads">): Suspects {
  const known = new Map<Adapter, ReadonlyArray<Suspect>>()
  return (adapter) => {
    const suspects = known.get(adapter) ?? suspectsIn(found, adapter)
    known.set(adapter, suspects)
    return suspects
  }
}

/** A bad file that the filter would have left out was not asked for. */
export function narrowed(found: Found, { adapters, root, since = -Infinity, until = Infinity }: SearchOptions): Found {
  function passes({ path, kind, modifiedAt = Infinity }: OtherFile): boolean {
    if (kind === "recording") return true
    const clues = adapters.flatMap((adapter) => cluesIn(adapter, path) ?? [])
    const isOfRoot = !root || clues.some(({ id, parentId }) => (parentId ?? id)?.startsWith(root))
    return isOfRoot && modifiedAt >= since && !clues.some(({ startedBetween: [at] = [-Infinity] }) => at >= until)
  }
  if (found.threads.length === 0 || (!root && since === -Infinity && until === Infinity)) return found
  const strays = [...found.strays, ...found.others.filter((file) => !passes(file))]
  return { threads: found.threads, others: found.others.filter(passes), strays }
}
