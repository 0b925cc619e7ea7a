// Reads files and walks folders. Reads are synchronous, since a trip to the thread pool costs more than a small file
// does. `breathe` keeps the app alive.

import { messageOf, type SavedDatabase } from "@agent-rollcall/core/adapter"
import {
  closeSync,
  constants,
  type Dirent,
  existsSync,
  openSync,
  readdirSync,
  readSync,
  realpathSync,
  statSync,
} from "node:fs"
import { basename, join, sep } from "node:path"
import { setImmediate } from "node:timers/promises"
import { getSystemErrorMap } from "node:util"
import { UnreadableInput } from "../transcript/error.ts"
import type { PathProblem } from "./options.ts"

const BUSY_MS = 15
/** Small, for a reader that wants only the head. */
const FIRST_CHUNK_BYTES = 8 * 1024
export const CHUNK_BYTES = 256 * 1024

let breathedAt = 0
let spare: Buffer | undefined

/** Lets the event loop turn, if it has not for a while. */
export async function breathe(): Promise<void> {
  if (performance.now() - breathedAt < BUSY_MS) return
  await setImmediate()
  breathedAt = performance.now()
}

/** A file's bytes from `cursor` on, which it moves. A chunk is good only until the next is asked for. */
export async function* chunksOf(
  path: string,
  cursor = { offset: 0 },
  firstBytes = FIRST_CHUNK_BYTES,
): AsyncGenerator<Uint8Array> {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  const buffer = spare ?? Buffer.allocUnsafe(CHUNK_BYTES)
  spare = undefined
  try {
    for (let wanted = firstBytes; ; wanted = Math.min(wanted * 4, CHUNK_BYTES)) {
      const length = readSync(descriptor, buffer, 0, wanted, cursor.offset)
      if (length === 0) return
      cursor.offset += length
      yield buffer.subarray(0, length)
      await breathe()
    }
  } finally {
    spare = buffer
    closeSync(descriptor)
  }
}

const errnoOf = (error: unknown) =>
  error instanceof Error && "errno" in error && typeof error.errno === "number" ? error.errno : undefined

export const isMissing = (error: unknown) =>
  error instanceof Error && "code" in error && (error.code === "ENOENT" || error.code === "ENOTDIR")

/** Throws again what is no fault of the file. */
export function problemWith(path: string, error: unknown): PathProblem {
  if (error instanceof UnreadableInput) return { path, message: error.message }
  const errno = errnoOf(error)
  if (errno === undefined || !(error instanceof Error && "syscall" in error)) throw error
  return { path, message: `This cannot be read: ${getSystemErrorMap().get(errno)?.[1] ?? messageOf(error)}.` }
}

// A provider may compress a file, and unpack it again, at any time.

const EXTENSIONS = ["", ".zst", ".gz"]

export const plainPathOf = (path: string): string => path.replace(/\.(?:zst|gz)$/i, "")

export const plainNameOf = (path: string): string => basename(plainPathOf(path))

/** Where a file that has gone is now. */
export const otherFormOf = (path: string): string | undefined =>
  EXTENSIONS.map((extension) => plainPathOf(path) + extension).find((other) => other !== path && existsSync(other))

// Walking folders.

const JSON_FILE = /\.(?:jsonl?|ndjson)(?:\.(?:gz|zst|txt))?$/i
const NEVER_SEARCHED = new Set(["node_modules", ".git"])

export interface Walk {
  readonly under: (folder: string) => Generator<string>
  /** Looks into each folder of `among` for entries with one of these names, and any extension. */
  readonly named: (among: string, names: ReadonlySet<string>) => Generator<string>
}

/**
 * Gives the JSON files under a folder, and those that `databaseOf` knows by name. Over all calls it enters no folder
 * twice. A missing folder is empty.
 */
export function makeWalk(
  onProblem: (problem: PathProblem) => void,
  databaseOf?: (name: string) => SavedDatabase | undefined,
): Walk {
  const entered = new Set<string>()

  function* visit(folder: string, entry: Dirent, realFolder: string): Generator<string> {
    const path = join(folder, entry.name)
    const kind = entry.isSymbolicLink() ? statSync(path) : entry
    if (kind.isDirectory()) {
      if (NEVER_SEARCHED.has(entry.name)) return
      const real = kind === entry ? join(realFolder, entry.name) : realpathSync.native(path)
      if ((realFolder + sep).startsWith(real.endsWith(sep) ? real : real + sep)) {
        onProblem({ path, message: "This link leads back to a folder that holds it, and is skipped." })
      } else yield* enter(path, real)
    } else if (JSON_FILE.test(entry.name) || databaseOf?.(entry.name)) {
      if (kind.isFile()) yield path
      else onProblem({ path, message: "This is a pipe, a socket or a device, and is skipped." })
    }
  }

  function* enter(folder: string, real: string): Generator<string> {
    if (entered.has(real)) return
    entered.add(real)
    yield* visitAll(folder, real)
  }

  function* visitAll(folder: string, real: string, isWanted?: (name: string) => boolean): Generator<string> {
    const entries = readdirSync(folder, { withFileTypes: true }).toSorted((a, b) => (a.name < b.name ? -1 : 1))
    const skipped = new Set(entries.flatMap(({ name }) => databaseOf?.(name)?.foldersBeside ?? []))
    for (const entry of entries) {
      if (skipped.has(entry.name)) continue
      try {
        if (isWanted?.(entry.name) ?? true) yield* visit(folder, entry, real)
      } catch (error) {
        if (!isMissing(error) || JSON_FILE.test(entry.name)) onProblem(problemWith(join(folder, entry.name), error))
      }
    }
  }

  function* guarded(folder: string, search: (real: string) => Iterable<string>): Generator<string> {
    try {
      yield* search(realpathSync.native(folder))
    } catch (error) {
      if (!isMissing(error)) onProblem(problemWith(folder, error))
    }
  }

  return {
    under: (folder) => guarded(folder, (real) => enter(folder, real)),
    named: (among, names) =>
      guarded(among, function* (realAmong) {
        if (entered.has(realAmong)) return
        const isWanted = (name: string) => names.has(name.split(".", 1)[0] ?? name)
        for (const folder of readdirSync(among)
          .toSorted()
          .map((name) => join(among, name))) {
          yield* guarded(folder, (real) => (entered.has(real) ? [] : visitAll(folder, real, isWanted)))
        }
      }),
  }
}
