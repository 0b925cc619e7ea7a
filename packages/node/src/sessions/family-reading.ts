import type { Adapter } from "@agent-rollcall/core"
import type { SavedFile } from "@agent-rollcall/core/adapter"
import { readFileSync, statSync } from "node:fs"
import { resolve } from "node:path"
import { decodeWhole } from "../transcript/decode.ts"
import { UnreadableInput } from "../transcript/error.ts"
import { parseObject } from "../transcript/frames.ts"
import { isMissing, problemWith } from "./disk.ts"
import { Documents } from "./documents.ts"
import { type Family, partsIn, type ThreadFile } from "./family.ts"
import type { PathProblem } from "./options.ts"
import { ThreadParts } from "./parts.ts"
import type { FilesRead, PathReading } from "./reading.ts"
import type { Found, Suspects } from "./search.ts"
import { playSession, type SessionPlayer } from "./session.ts"

const COMPANION_BYTES = 1024 * 1024

const tooLong = () =>
  new UnreadableInput("unrecognised", `This is longer than ${COMPANION_BYTES} bytes, and is skipped.`)

function readCompanion(path: string): unknown {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (!stats?.isFile()) return undefined
  if (stats.size > COMPANION_BYTES) throw tooLong()
  const bytes = Buffer.from(decodeWhole(readFileSync(path)))
  if (bytes.length > COMPANION_BYTES) throw tooLong()
  const text = bytes.toString().trim()
  const value = parseObject(text)
  if (value || text === "") return value
  throw new UnreadableInput("unrecognised", "This is not a JSON object, and is skipped.")
}

/** Describes a thread by its first part, and by the first companion that one of its parts has. */
function withCompanion(
  parts: readonly [ThreadFile, ...Array<ThreadFile>],
  onProblem: (problem: PathProblem) => void,
): SavedFile {
  let companion: unknown
  for (const { path, thread, saved } of parts) {
    const beside = saved.companionOf?.(path, thread)
    if (!beside) continue
    try {
      companion ??= readCompanion(beside)
    } catch (error) {
      if (!isMissing(error)) onProblem(problemWith(beside, error))
    }
  }
  return { ...parts[0].thread, path: parts[0].path, companion }
}

/** What one search of a path found. */
export interface Survey {
  readonly found: Found
  readonly families: ReadonlyArray<Family>
  readonly hasFile: (id: string) => boolean
}

/** The reading of one session's files. */
export class FamilyReading {
  readonly player: SessionPlayer
  readonly #reading: PathReading
  readonly #adapter: Adapter
  readonly #documents: Documents
  readonly #files: FilesRead = { read: [] }
  readonly #described = new Map<string, SavedFile>()
  readonly #threads = new Map<string, { readonly id: string; readonly parts: ThreadParts }>()

  constructor(reading: PathReading, family: Family) {
    for (const [key, files] of partsIn(family)) this.#described.set(key, withCompanion(files, reading.onProblem))
    const transcriptSource = reading.transcriptsIn?.(family.top.adapter, this.#files)
    this.player = playSession(reading.rollcall, family.top, [...this.#described.values()], reading, transcriptSource)
    this.#documents = new Documents(this.player, family.top.saved, reading.rollcall.limits.lineBytes)
    this.#reading = reading
    this.#adapter = family.top.adapter
    reading.sessions++
  }

  /** Reads what is new. */
  async read(family: Family): Promise<void> {
    this.#files.read = family.files.map(({ thread: { id }, path, bytes, modifiedAt }) => ({
      id,
      path: resolve(path),
      bytes,
      modifiedAt,
    }))
    for (const [key, files] of partsIn(family)) {
      let thread = this.#threads.get(key)
      if (thread === undefined) {
        const file = this.#described.get(key) ?? withCompanion(files, this.#reading.onProblem)
        thread = { id: file.id, parts: new ThreadParts(this.#reading, this.#documents.begin(file)) }
        this.#threads.set(key, thread)
      }
      await thread.parts.read(files)
    }
    await this.#documents.play(() => this.#reading.advance(0))
  }

  /** Tells of what the session lacks. */
  audit(survey: Survey, suspectsFor: Suspects): void {
    const { isNews, onProblem } = this.#reading
    const suspects = suspectsFor(this.#adapter)
    if (suspects.length > 0) {
      const partlyRead = new Set(suspects.map(({ id }) => id))
      for (const { id, parts } of this.#threads.values()) if (partlyRead.has(id)) parts.loseRows()
    }
    this.player.audit({ hasFile: survey.hasFile, suspects, isNews, onProblem })
  }
}

export async function readWhole(
  reading: PathReading,
  family: Family,
  survey: Survey,
  suspects: Suspects,
): Promise<void> {
  if (await reading.wasReadOverAcp(family)) return
  const session = new FamilyReading(reading, family)
  try {
    await session.read(family)
    session.audit(survey, suspects)
  } finally {
    if (reading.options.keepOpen) session.player.leaveOpen()
    else session.player.end()
  }
}
