import { defaultLimits, type Environment } from "@agent-rollcall/core"
import { homedir } from "node:os"
import { join } from "node:path"
import { familiesOf, passes } from "./family.ts"
import { checkAdapters } from "./head.ts"
import type { SearchOptions } from "./options.ts"
import { makeSearch, suspectsIn, UNKNOWN_FORMAT } from "./search.ts"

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
  /** The root's file, for `replayPath`. */
  readonly path: string
  readonly title: string | null
  readonly cwd: string | null
  readonly startedAt: number | null
  /** When one of its files was last written. */
  readonly updatedAt: number
  /** The subagents that have a file. */
  readonly subagents: number
}

/** The sessions in the providers' usual homes that have subagents, the latest first. It reads only the heads of files. */
export async function listSessions(options: ListSessionsOptions): Promise<Array<SavedSession>> {
  checkAdapters("listSessions", options)
  const { adapters, provider, env = process.env, userHome = homedir() } = options
  const folders = adapters.flatMap(({ name, saved }) =>
    saved && (provider ?? name) === name ? saved.folders.map((folder) => join(saved.home(env, userHome), folder)) : [],
  )
  const search = makeSearch({ ...options, lineBytes: defaultLimits.lineBytes, wantsTitle: true })
  const { threads, others } = await search.within(folders)
  for (const { kind } of others) if (typeof kind === "object") options.onProblem?.(kind)
  for (const adapter of adapters.filter(({ name }) => (provider ?? name) === name)) {
    for (const { path, problem } of suspectsIn({ others, strays: [] }, adapter)) {
      if (problem === undefined) options.onProblem?.({ path, message: UNKNOWN_FORMAT })
    }
  }
  return familiesOf(threads)
    .filter((family) => family.top.thread.parentId === null && passes(family, options))
    .map(({ rootId, top: { adapter, path, thread }, files, startedAt, updatedAt }) => ({
      provider: adapter.name,
      id: rootId,
      path,
      title: thread.title,
      cwd: thread.cwd,
      startedAt,
      updatedAt: Math.floor(updatedAt),
      subagents: new Set(files.flatMap((file) => (file.thread.isInternal ? [] : file.thread.id))).size - 1,
    }))
    .filter(({ subagents }) => subagents > 0)
    .toReversed()
    .toSorted((a, b) => b.updatedAt - a.updatedAt)
}
