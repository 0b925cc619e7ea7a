// Compiling is half of a short command's time, so V8's bytecode is kept from one run for the next. Node's own compile
// cache needs Node 22, and keeps only what is compiled before the first function runs.

import { lstatSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

/** Neither method throws: with no cache, the command is only slower. */
export interface CodeCache {
  readonly read: () => Buffer | undefined
  readonly write: (code: Buffer) => void
}

/** Bytecode is trusted, so nobody else may be able to write it. Windows has no uid, and a temporary folder per user. */
function isPrivate(folder: string, uid: number | undefined): boolean {
  const stats = lstatSync(folder)
  return stats.isDirectory() && (uid === undefined || (stats.uid === uid && (stats.mode & 0o077) === 0))
}

function attempt<A>(action: () => A): A | undefined {
  try {
    return action()
  } catch {
    return undefined
  }
}

/** One file for each `name`. V8 checks only a source's length, so `stamp` must change whenever the source does. */
export function codeCache(name: string, stamp: string): CodeCache {
  const uid = process.getuid?.()
  const folder = join(tmpdir(), `rollcall-code-${uid ?? "cache"}`)
  const file = join(folder, name)
  // V8 copies data that does not start at a multiple of 8.
  const header = Buffer.from(stamp.padEnd(8 * Math.ceil(stamp.length / 8)))
  return {
    read: () =>
      attempt(() => {
        const bytes = isPrivate(folder, uid) ? readFileSync(file) : undefined
        return bytes?.subarray(0, header.length).equals(header) ? bytes.subarray(header.length) : undefined
      }),
    write: (code) =>
      attempt(() => {
        mkdirSync(folder, { recursive: true, mode: 0o700 })
        if (!isPrivate(folder, uid)) return
        const draft = `${file}.${process.pid}`
        writeFileSync(draft, Buffer.concat([header, code]))
        renameSync(draft, file)
      }),
  }
}
