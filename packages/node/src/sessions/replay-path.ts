import { defaultLimits, type Rollcall } from "@agent-rollcall/core"
import { createReadStream, statSync } from "node:fs"
import { decode } from "../transcript/decode.ts"
import { UnreadableInput } from "../transcript/error.ts"
import { digestsIn, knownLinesOf } from "../transcript/marks.ts"
import { replayRecording } from "../transcript/replay.ts"
import { databaseAt, NOT_FOLLOWED, replayDatabase } from "./databases.ts"
import { chunksOf } from "./disk.ts"
import { familiesOf, passes } from "./family.ts"
import { readWhole, type Survey } from "./family-reading.ts"
import { follow } from "./follow.ts"
import { checkAdapters, readHead } from "./head.ts"
import type { PathProblem, ReplayPathOptions, SearchOptions } from "./options.ts"
import { PathReading } from "./reading.ts"
import { replayFile, transcriptsAt } from "./replay.ts"
import { type Found, makeSearch, narrowed, suspectsOf } from "./search.ts"
import { transcriptsInFiles } from "./transcripts.ts"

/** What `replayPath` read, and what it could not. */
export interface PathSummary {
  /** Saved sessions and recordings. */
  readonly sessions: number
  readonly files: number
  /** The lines that were not blank. */
  readonly lines: number
  readonly problems: ReadonlyArray<PathProblem>
}

/** Whether a path is a folder, a database or a saved file of the provider, and so more than a stream of bytes. It never rejects. */
export async function isSavedPath(path: string, options: Pick<SearchOptions, "adapters" | "provider">) {
  try {
    if (await databaseAt(path, options)) return true
    const stats = statSync(path)
    if (!stats.isFile()) return stats.isDirectory()
    const head = await readHead(decode(chunksOf(path)), path, { ...options, lineBytes: defaultLimits.lineBytes })
    return typeof head === "object" && (options.provider ?? head.adapter.name) === head.adapter.name
  } catch {
    return false
  }
}

async function readOthers(reading: PathReading, { threads, others, databases }: Found): Promise<void> {
  const { rollcall, options } = reading
  for (const path of databases) await reading.attempt(path, () => replayDatabase(reading, { path }))
  const digests = await digestsIn(rollcall)
  for (const { path, kind } of others) {
    if (typeof kind === "object") reading.onProblem(kind)
    // Providers leave files with no conversation in them among their sessions.
    else if (kind === "recording" || (kind !== "empty" && (kind === "not_json" || threads.length === 0))) {
      reading.onFile?.(path)
      await reading.attempt(path, async () => {
        const knownLines = await knownLinesOf(chunksOf(path), digests)
        const transcripts = transcriptsAt(path, rollcall, options)
        const { lines } = await replayRecording(rollcall, reading.chunks(path), options, knownLines, transcripts)
        reading.lines += lines
        reading.sessions++
        reading.files++
      })
    }
  }
}

/**
 * Reads a provider's home, a folder, a database, a saved file with its descendants' files, or a recording. It never writes.
 * A file in a folder that cannot be read is a problem, and the others still count. It rejects if `path` itself is
 * missing or holds nothing to read.
 */
export async function replayPath(rollcall: Rollcall, path: string, options: ReplayPathOptions): Promise<PathSummary> {
  checkAdapters("replayPath", options)
  const reading = new PathReading(
    rollcall,
    options,
    transcriptsInFiles(rollcall.limits.lineBytes, Boolean(options.follow)),
  )
  async function summary(): Promise<PathSummary> {
    await rollcall.flush()
    const { sessions, files, lines, problems } = reading
    return { sessions, files, lines, problems: [...problems.values()] }
  }
  const database = await databaseAt(path, options)
  if (database !== undefined) {
    if (options.follow) throw new UnreadableInput("unrecognised", NOT_FOLLOWED)
    await replayDatabase(reading, database)
    return summary()
  }
  if (!(await isSavedPath(path, options))) {
    const stats = statSync(path)
    if (options.follow) throw new UnreadableInput("unrecognised", "Only a folder or a saved session can be followed.")
    reading.totalBytes = stats.size
    options.onFile?.(path)
    const source = stats.isFile() ? reading.chunks(path) : createReadStream(path, { signal: options.signal })
    const { lines } = await replayFile(rollcall, source, options, stats.isFile() ? path : undefined)
    return { sessions: 1, files: 1, lines, problems: [] }
  }

  const search = makeSearch({ ...options, lineBytes: rollcall.limits.lineBytes })
  async function survey(): Promise<Survey> {
    const found = narrowed(await search.at(path), options)
    const families = familiesOf(found.threads).filter((family) => passes(family, options))
    const ids = new Set(found.threads.map(({ thread }) => thread.id))
    return { found, families, hasFile: (id) => ids.has(id) }
  }
  try {
    const first = await survey()
    const { found, families } = first
    const all = [...families.flatMap(({ files }) => files), ...found.others]
    reading.totalBytes = all.reduce((sum, { bytes }) => sum + bytes, 0)
    if (options.follow) {
      if (found.databases.length > 0 && found.threads.length === 0) {
        throw new UnreadableInput("unrecognised", NOT_FOLLOWED)
      }
      for (const path of found.databases) reading.onProblem({ path, message: NOT_FOLLOWED })
      for (const { kind } of found.others) if (typeof kind === "object") reading.onProblem(kind)
      await follow(reading, first, survey)
    } else {
      const suspects = suspectsOf(found)
      for (const family of families) await readWhole(reading, family, first, suspects)
      await readOthers(reading, found)
      reading.tellOfUnclaimed(suspects)
      if (found.threads.length + reading.files === 0) {
        const of = options.provider === undefined ? "" : ` of ${options.provider}`
        throw new UnreadableInput("empty", `This folder has no saved session or recording${of} that can be read.`)
      }
    }
  } catch (error) {
    if (!(options.follow && options.signal?.aborted)) throw error
  }
  return summary()
}
