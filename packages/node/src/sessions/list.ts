import { defaultLimits, type Environment } from "@agent-rollcall/core"
import { homedir } from "node:os"
import { join } from "node:path"
import { decode } from "../transcript/decode.ts"
import { splitRows } from "../transcript/frames.ts"
import { threadsInHomes } from "./databases.ts"
import { breathe, chunksOf, problemWith } from "./disk.ts"
import { familiesOf, type Family, passes } from "./family.ts"
import { checkAdapters } from "./head.ts"
import type { SearchOptions } from "./options.ts"
import { type Found, makeSearch, suspectsIn, UNKNOWN_FORMAT } from "./search.ts"

/** The options of `listSessions`. */
export interface ListSessionsOptions extends SearchOptions {
  /** Where each adapter looks up its provider's home. The default is the process's own. */
  readonly env?: Environment | undefined
  readonly userHome?: string | undefined
}

/** A session that a provider has saved, as `listSessions` gives it. */
export interface SavedSession {
  readonly provider: string
  /** The provider's id of the root, which `resume` takes. */
  readonly id: string
  /** For `replayPath`: the root's file, or for a session in a database `DATABASE/ID`. */
  readonly path: string
  readonly title: string | null
  readonly cwd: string | null
  readonly startedAt: number | null
  /** When one of its files was last written. */
  readonly updatedAt: number
  /** The subagents that have a file, or that are saved whole in the root's. */
  readonly subagents: number
}

async function countSubagents({ top, files }: Family, { signal, onProblem }: SearchOptions): Promise<number> {
  const ids = new Set(files.flatMap(({ thread }) => (thread.isInternal ? [] : thread.id)))
  const { path, saved } = top
  if (saved.childIn === undefined) return ids.size - 1
  const rows = splitRows(defaultLimits.lineBytes, (text) => {
    const id = text === null ? undefined : saved.childIn?.(text)
    if (id !== undefined) ids.add(id)
  })
  try {
    for await (const chunk of decode(chunksOf(path))) {
      signal?.throwIfAborted()
      rows.write(chunk)
      await breathe()
    }
    rows.end()
  } catch (error) {
    const problem = problemWith(path, error)
    onProblem?.(problem)
  }
  return ids.size - 1
}

/** The files in the providers' homes. Those that `select` keeps and that cannot be read are problems. */
export async function searchHomes(options: ListSessionsOptions, select = (found: Found) => found): Promise<Found> {
  const { adapters, provider, env = process.env, userHome = homedir() } = options
  const folders = adapters.flatMap(({ name, saved }) =>
    saved && (provider ?? name) === name ? saved.folders.map((folder) => join(saved.home(env, userHome), folder)) : [],
  )
  const search = makeSearch({ ...options, lineBytes: defaultLimits.lineBytes, wantsTitle: true })
  const found = select(await search.within(folders))
  const { others } = found
  for (const { kind } of others) if (typeof kind === "object") options.onProblem?.(kind)
  for (const adapter of adapters.filter(({ name }) => (provider ?? name) === name)) {
    for (const { path, problem } of suspectsIn({ others, strays: [] }, adapter)) {
      if (problem === undefined) options.onProblem?.({ path, message: UNKNOWN_FORMAT })
    }
  }
  return found
}

export const sessionOf = ({ top, rootId, startedAt, updatedAt }: Family): Omit<SavedSession, "subagents"> => ({
  provider: top.adapter.name,
  id: rootId,
  path: top.path,
  title: top.thread.title,
  cwd: top.thread.cwd,
  startedAt,
  updatedAt: Math.floor(updatedAt),
})

/**
 * The sessions in the providers' usual homes that have subagents, the latest first. It reads only the heads of files,
 * unless a provider saves its children in their root's.
 */
export async function listSessions(options: ListSessionsOptions): Promise<Array<SavedSession>> {
  checkAdapters("listSessions", options)
  const { env = process.env, userHome = homedir() } = options
  const { threads } = await searchHomes(options)
  const sessions: Array<SavedSession> = []
  for (const family of familiesOf([...threads, ...(await threadsInHomes(options, env, userHome))]).toReversed()) {
    if (family.top.thread.parentId !== null || !passes(family, options)) continue
    const subagents = await countSubagents(family, options)
    if (subagents > 0) sessions.push({ ...sessionOf(family), subagents })
  }
  return sessions.toSorted((a, b) => b.updatedAt - a.updatedAt)
}
