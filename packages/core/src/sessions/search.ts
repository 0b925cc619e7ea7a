import { statSync } from "node:fs"
import { join, resolve } from "node:path"
import { decode } from "../transcript/decode.ts"
import { breathe, chunksOf, problemWith } from "./disk.ts"
import { descendantsOf, type ThreadFile } from "./family.ts"
import { type Head, type HeadOptions, type Identity, readHead } from "./head.ts"
import type { PathProblem, SearchOptions } from "./options.ts"
import { makeWalk, type Walk } from "./walk.ts"

/** Other JSON files lie among sessions for reasons of their own. */
const LINES_FILE = /\.(?:jsonl|ndjson)(?:\.\w+)?$/i

interface OtherFile {
  readonly path: string
  readonly bytes: number
  readonly kind: Exclude<Head, Identity> | PathProblem
}

export interface Found {
  readonly threads: ReadonlyArray<ThreadFile>
  readonly others: ReadonlyArray<OtherFile>
}

export interface Search {
  /** The files at a path, and those of their descendants. */
  readonly at: (path: string) => Promise<Found>
  readonly within: (folders: ReadonlyArray<string>) => Promise<Found>
}

const isThread = (file: ThreadFile | OtherFile) => "thread" in file

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory()
  } catch {
    return false
  }
}

/** Finds saved files by their heads. Asked again, it reads only the heads that it does not know yet. */
export function makeSearch(options: SearchOptions & HeadOptions): Search {
  const { adapters, provider, signal, onProblem = () => {} } = options
  const known = new Map<string, ThreadFile | OtherFile>()

  async function examine(path: string): Promise<ThreadFile | OtherFile> {
    signal?.throwIfAborted()
    await breathe()
    let bytes = 0
    try {
      const stats = statSync(path)
      bytes = stats.size
      const before = known.get(path)
      if (before && isThread(before)) return { ...before, bytes, modifiedAt: stats.mtimeMs }
      if (before?.bytes === bytes) return before
      const head = await readHead(decode(chunksOf(path)), path, options)
      return typeof head === "string"
        ? { path, bytes, kind: head }
        : { ...head, path, bytes, modifiedAt: stats.mtimeMs }
    } catch (error) {
      return { path, bytes, kind: problemWith(path, error) }
    }
  }

  async function sort(paths: Iterable<string>): Promise<Found> {
    const threads: Array<ThreadFile> = []
    const others: Array<OtherFile> = []
    for (const path of paths) {
      const file = await examine(path)
      known.set(path, file)
      if (isThread(file)) {
        if (provider === undefined || file.adapter.name === provider) threads.push(file)
      } else if (file.kind === "recording" || LINES_FILE.test(path)) others.push(file)
    }
    return { threads, others }
  }

  const filesIn = (folders: Iterable<string>, walk: Walk) => [...folders].flatMap((folder) => [...walk(folder)])

  async function inFolder(folder: string, walk: Walk): Promise<Found> {
    const homeFolders = adapters.flatMap(({ saved }) => saved?.folders ?? []).map((name) => join(folder, name))
    const home = await sort(filesIn(homeFolders.filter(isFolder), walk))
    if (home.threads.length > 0) return home
    const rest = await sort(walk(folder))
    return { threads: rest.threads, others: [...home.others, ...rest.others] }
  }

  async function at(path: string): Promise<Found> {
    const walk = makeWalk(onProblem)
    const { threads, others } = isFolder(path) ? await inFolder(path, walk) : await sort([path])
    const folders = new Set(threads.flatMap((file) => file.saved.familyFolders(file.path, file.thread)))
    const taken = new Set(threads.map((file) => resolve(file.path)))
    const near = await sort(filesIn(folders, walk).filter((file) => !taken.has(resolve(file))))
    // One of these may have been a child's.
    const unreadable = near.others.filter(({ kind }) => typeof kind === "object")
    return { threads: [...threads, ...descendantsOf(threads, near.threads)], others: [...others, ...unreadable] }
  }

  return { at, within: (folders) => sort(filesIn(folders, makeWalk(onProblem))) }
}
