// Compiling is half of a short command's time, so V8's bytecode is kept from one run for the next. Node's own compile
// cache needs Node 22, and keeps only what is compiled before the first function runs.

import { lstatSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { crc32 } from "node:zlib"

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
  const headerLength = 8 * Math.ceil(stamp.length / 8) + 16
  // V8 runs damaged bytecode unchecked. Before Node 20.15 there is no `crc32`, and so no cache.
  const headerOf = (code: Buffer) => Buffer.from(`${stamp}${crc32(code)}`.padEnd(headerLength))
  return {
    read: () =>
      attempt(() => {
        if (!isPrivate(folder, uid)) return undefined
        const bytes = readFileSync(file)
        const code = bytes.subarray(headerLength)
        return headerOf(code).equals(bytes.subarray(0, headerLength)) ? code : undefined
      }),
    write: (code) =>
      attempt(() => {
        mkdirSync(folder, { recursive: true, mode: 0o700 })
        if (!isPrivate(folder, uid)) return
        const draft = `${file}.${process.pid}`
        writeFileSync(draft, Buffer.concat([headerOf(code), code]))
        renameSync(draft, file)
      }),
  }
}
