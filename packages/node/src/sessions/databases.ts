// Sessions that a provider keeps in a SQLite database. Each thread stands for a file whose path is `DATABASE/ID`.

import type { Adapter, ChildRef, Environment, History } from "@agent-rollcall/core"
import type { DatabaseThread, SavedFrame, SavedSessions } from "@agent-rollcall/core/adapter"
import { existsSync, readdirSync, statSync } from "node:fs"
import { basename, dirname, resolve, sep } from "node:path"
import { SQLITE_HEADER } from "../transcript/decode.ts"
import { UnreadableInput } from "../transcript/error.ts"
import { historyOf } from "../transcript/history.ts"
import { DatabaseLost, readSqlite } from "../sqlite/read-only.ts"
import { chunksOf, isMissing, problemWith } from "./disk.ts"
import { playInOrder } from "./documents.ts"
import { familiesOf, type Family, passes, relativesOf, type ThreadFile } from "./family.ts"
import { databaseNamed, saversOf } from "./head.ts"
import type { SearchOptions } from "./options.ts"
import { PathReading } from "./reading.ts"
import { playSession, type ThreadPlayer } from "./session.ts"

export const NOT_FOLLOWED = "Sessions in a database cannot be followed. Replay them again to see what is new."

const TABLES = "SELECT CAST(name AS BLOB) AS name FROM sqlite_master WHERE type = 'table'"

type Askers = Pick<SearchOptions, "adapters" | "provider">

interface Location {
  readonly path: string
  /** Only this thread and its descendants. */
  readonly id?: string
}

interface Contents {
  readonly files: ReadonlyArray<ThreadFile>
  readonly threads: ReadonlyMap<string, DatabaseThread>
}

// ---- Finding and opening

async function headerOf(path: string): Promise<string> {
  for await (const chunk of chunksOf(path, undefined, SQLITE_HEADER.length))
    return Buffer.from(chunk).toString("latin1")
  return ""
}

/**
 * Undefined unless `path` is a database, or a session in one. A file that is named as one is not opened here, since to
 * close it would drop any lock that the app has on it.
 */
export async function databaseAt(path: string, askers: Askers): Promise<Location | undefined> {
  const location = existsSync(path) ? { path } : { path: dirname(path), id: basename(path) }
  const isNamed = databaseNamed(askers, basename(location.path)) !== undefined
  try {
    if (!statSync(location.path).isFile()) return undefined
    return isNamed || (await headerOf(location.path)).startsWith(SQLITE_HEADER) ? location : undefined
  } catch {
    // Reading it as a file will tell why.
    return undefined
  }
}

export function databasesInHome({ database }: SavedSessions, home: string, env: Environment): Array<string> {
  if (database === undefined) return []
  const named = database.fileIn?.(env)
  const names = existsSync(home) ? readdirSync(home).filter((name) => database.fileName.test(name)) : []
  const paths = [...(named ? [named] : []), ...names.sort()].map((name) => resolve(home, name))
  return [...new Set(paths)].filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
}

function foreign(tables: ReadonlySet<string>, askers: Askers): UnreadableInput {
  const names = saversOf(askers).flatMap(({ adapter, saved }) => (saved.database ? adapter.name : []))
  const isStore = ["meta", "threads", "writers"].every((name) => [...tables].some((table) => table.endsWith(name)))
  const message = isStore
    ? "This is a store of Rollcall's, and no provider's database. Open it with `rollcall show --db`, or with openRollcall."
    : names.length === 0
      ? "This is a SQLite database, and no provider that is asked for keeps its sessions in one."
      : `This SQLite database lacks the tables in which ${names.join(" or ")} keeps its sessions.`
  return new UnreadableInput("unrecognised", message)
}

/** With an `id`, `use` gets that one thread. Frames can be read only while it runs. */
async function withDatabase<A>({ path, id }: Location, askers: Askers, use: (contents: Contents) => Promise<A>) {
  return readSqlite(path, async (query) => {
    const tables = new Set<string>()
    for await (const { name } of query(TABLES)) tables.add(String(name))
    for (const { adapter, saved } of saversOf(askers)) {
      const found = saved.database?.threads(query, tables, id)
      if (found === undefined) continue
      const threads = new Map<string, DatabaseThread>()
      for await (const thread of found) threads.set(thread.id, thread)
      const files = Array.from(threads.values(), (thread) => ({
        adapter,
        saved,
        thread,
        path: path + sep + thread.id,
        bytes: 0,
        modifiedAt: thread.updatedAt,
      }))
      return use({ files, threads })
    }
    throw foreign(tables, askers)
  })
}

/** A database that cannot be read is a problem, and the others still count. */
export async function eachDatabaseInHomes(
  options: SearchOptions,
  env: Environment,
  userHome: string,
  use: (contents: Contents, path: string) => Promise<void>,
): Promise<void> {
  for (const { adapter, saved } of saversOf(options)) {
    const home = saved.home(env, userHome)
    function tell(path: string, error: unknown): void {
      const problem = problemWith(path, error)
      if (!isMissing(error)) options.onProblem?.(problem)
    }
    try {
      for (const path of databasesInHome(saved, home, env)) {
        await withDatabase({ path }, { adapters: [adapter] }, (contents) => use(contents, path)).catch((error) =>
          tell(path, error),
        )
      }
    } catch (error) {
      tell(home, error)
    }
    options.signal?.throwIfAborted()
  }
}

/** Every thread in the databases of the providers' usual homes, with no history. */
export async function threadsInHomes(options: SearchOptions, env: Environment, userHome: string) {
  const latest = new Map<string, ThreadFile>()
  await eachDatabaseInHomes(options, env, userHome, async ({ files }) => {
    for (const file of files) {
      const key = `${file.adapter.name}\n${file.thread.id}`
      // A provider may have copied its sessions from one database to the next.
      if (file.modifiedAt >= (latest.get(key)?.modifiedAt ?? -Infinity)) latest.set(key, file)
    }
  })
  return [...latest.values()]
}

// ---- Playing

export async function playFamily(reading: PathReading, database: string, family: Family, { threads }: Contents) {
  const { rollcall, options, isNews, onProblem } = reading
  const { adapter } = family.top
  const files = family.files.map(({ thread, path }) => ({ ...thread, path, companion: undefined }))
  const updated = new Map(family.files.map(({ thread, modifiedAt }) => [thread.id, modifiedAt]))
  const session = playSession(
    rollcall,
    family.top,
    files,
    reading,
    transcriptsAsOf(updated, adapter, database, reading),
  )

  /** Damage costs only the threads whose rows it touches. */
  async function* framesOf(id: string, path: string, player: ThreadPlayer): AsyncGenerator<SavedFrame> {
    try {
      yield* threads.get(id)?.frames() ?? []
    } catch (error) {
      player.loseRows()
      if (error instanceof DatabaseLost) throw error
      onProblem(problemWith(path, error))
    }
  }

  reading.sessions++
  try {
    const sources = files.toReversed().map((file) => {
      const player = session.begin(file)
      return { player, path: file.path, frames: framesOf(file.id, file.path, player) }
    })
    await playInOrder(sources, rollcall.limits.lineBytes, async (bytes) => {
      options.signal?.throwIfAborted()
      await reading.advance(bytes)
    })
    session.audit({ hasFile: (id) => threads.has(id), suspects: [], isNews, onProblem })
  } finally {
    if (options.keepOpen) session.leaveOpen()
    else session.end()
  }
}

function filesUnder(id: string | undefined, files: ReadonlyArray<ThreadFile>): ReadonlyArray<ThreadFile> {
  if (id === undefined) return files
  const top = files.filter(({ thread }) => thread.id === id)
  if (top.length === 0) throw new UnreadableInput("empty", "The database has no session with this id.")
  return relativesOf(top, files)
}

/** Plays one root at a time. */
export function replayDatabase(reading: PathReading, { path, id }: Location): Promise<void> {
  return withDatabase({ path }, reading.options, async (contents) => {
    if (contents.files.length === 0) throw new UnreadableInput("empty", "This database has no sessions.")
    const families = familiesOf(filesUnder(id, contents.files)).filter((family) => passes(family, reading.options))
    reading.files++
    if (id === undefined) reading.totalBytes += statSync(path).size
    for (const family of families) {
      if (!(await reading.wasReadOverAcp(family))) await playFamily(reading, path, family, contents)
    }
  })
}

// ---- Transcripts

/** It is not whole if a part cannot be read, or if the child has been written to since `updatedAt`. */
export async function historyInDatabase(
  adapter: Adapter,
  path: string,
  child: ChildRef,
  lineBytes: number,
  updatedAt?: number,
): Promise<History | undefined> {
  const adapters = [adapter]
  return withDatabase({ path, id: child.threadId }, { adapters }, async (contents) => {
    const [family] = familiesOf(contents.files)
    if (family === undefined) return undefined
    const history = await historyOf(
      child,
      (scratch) => playFamily(new PathReading(scratch, { adapters }), path, family, contents),
      { lineBytes },
    )
    return history && (updatedAt ?? family.updatedAt) !== family.updatedAt ? { ...history, isWhole: false } : history
  })
}

/** Apart from `playFamily`, so that the source keeps nothing else of the reading alive. */
function transcriptsAsOf(updated: ReadonlyMap<string, number>, adapter: Adapter, given: string, reading: PathReading) {
  const [path, { lineBytes }] = [resolve(given), reading.rollcall.limits]
  return (child: ChildRef) => historyInDatabase(adapter, path, child, lineBytes, updated.get(child.threadId))
}
