import { statSync } from "node:fs"
import { join } from "node:path"
import { decode } from "../transcript/decode.ts"
import { breathe, chunksOf, isMissing, problemWith } from "./disk.ts"
import { relativesOf, type ThreadFile } from "./family.ts"
import { otherFormOf, plainPathOf } from "./forms.ts"
import { type Head, type HeadOptions, type Identity, readHead } from "./head.ts"
import { filesIn, filesNear } from "./near.ts"
import type { PathProblem, SearchOptions } from "./options.ts"
import { makeWalk, type Walk } from "./walk.ts"

/** Other JSON files lie among sessions for reasons of their own. */
const LINES_FILE = /\.(?:jsonl|ndjson)(?:\.\w+)?$/i

export interface OtherFile {
  readonly path: string
  readonly bytes: number
  readonly modifiedAt: number | undefined
  readonly kind: Exclude<Head, Identity> | PathProblem
}

interface Sorted {
  readonly threads: ReadonlyArray<ThreadFile>
  readonly others: ReadonlyArray<OtherFile>
}

export interface Found extends Sorted {
  /** Like `others`, but not asked for: they only lie where a child's file might. */
  readonly strays: ReadonlyArray<OtherFile>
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

/** While a file is being compressed or unpacked, it is there twice. Only the plain one is ever added to. */
function withoutTwins({ threads, others, strays }: Found): Found {
  const ids = new Map(threads.map(({ path, thread }) => [path, thread.id]))
  function isKept(file: ThreadFile | OtherFile): boolean {
    const plain = plainPathOf(file.path)
    return plain === file.path || !ids.has(plain) || (isThread(file) && file.thread.id !== ids.get(plain))
  }
  return { threads: threads.filter(isKept), others: others.filter(isKept), strays: strays.filter(isKept) }
}

/** Finds saved files by their heads. Asked again, it reads only the heads that it does not know yet. */
export function makeSearch(options: SearchOptions & HeadOptions): Search {
  const { adapters, provider, signal } = options
  const known = new Map<string, ThreadFile | OtherFile>()

  async function examine(path: string): Promise<ThreadFile | OtherFile> {
    signal?.throwIfAborted()
    await breathe()
    let bytes = 0
    let modifiedAt: number | undefined
    try {
      const stats = statSync(path)
      bytes = stats.size
      modifiedAt = stats.mtimeMs
      const before = known.get(path)
      if (before && isThread(before)) return { ...before, bytes, modifiedAt }
      if (before?.bytes === bytes) return before
      const head = await readHead(decode(chunksOf(path)), path, options)
      return typeof head === "string" ? { path, bytes, modifiedAt, kind: head } : { ...head, path, bytes, modifiedAt }
    } catch (error) {
      if (!isMissing(error)) return { path, bytes, modifiedAt, kind: problemWith(path, error) }
      const other = otherFormOf(path)
      return other === undefined ? { path, bytes: 0, modifiedAt, kind: "empty" } : examine(other)
    }
  }

  async function sort(paths: Iterable<string>): Promise<Sorted> {
    const listed = [...paths]
    const threads: Array<ThreadFile> = []
    const others: Array<OtherFile> = []
    for (const path of listed) {
      const file = await examine(path)
      if (file.path !== path && listed.includes(file.path)) continue
      known.set(file.path, file)
      if (isThread(file)) {
        if (provider === undefined || file.adapter.name === provider) threads.push(file)
      } else if (file.kind === "recording" || LINES_FILE.test(path)) others.push(file)
    }
    return { threads, others }
  }

  /** `list` gives the paths. What it cannot enter is among the others. */
  function makeFinder() {
    const blocked: Array<OtherFile> = []
    const walk = makeWalk((kind) => blocked.push({ path: kind.path, bytes: 0, modifiedAt: undefined, kind }))
    return async (list: (walk: Walk) => Iterable<string>): Promise<Sorted> => {
      const { threads, others } = await sort(list(walk))
      return { threads, others: [...blocked.splice(0), ...others] }
    }
  }

  async function inFolder(folder: string, find: ReturnType<typeof makeFinder>): Promise<Sorted> {
    const homeFolders = adapters.flatMap(({ saved }) => saved?.folders ?? []).map((name) => join(folder, name))
    const home = await find((walk) => filesIn(homeFolders.filter(isFolder), walk))
    if (home.threads.length > 0) return home
    const rest = await find((walk) => walk.under(folder))
    return { threads: rest.threads, others: [...home.others, ...rest.others] }
  }

  async function at(path: string): Promise<Found> {
    const find = makeFinder()
    const { threads, others } = isFolder(path) ? await inFolder(path, find) : await sort([path])
    const near = await find((walk) => filesNear(threads, walk))
    return withoutTwins({ threads: [...threads, ...relativesOf(threads, near.threads)], others, strays: near.others })
  }

  return {
    at,
    within: async (folders) => withoutTwins({ ...(await makeFinder()((walk) => filesIn(folders, walk))), strays: [] }),
  }
}
