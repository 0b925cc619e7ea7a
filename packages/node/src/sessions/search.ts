// Finds the saved files at a path and those of their relatives, and sorts them by their heads.

import type { Adapter } from "@agent-rollcall/core"
import type { PathClues } from "@agent-rollcall/core/adapter"
import { statSync } from "node:fs"
import { basename, isAbsolute, join, relative, resolve } from "node:path"
import { decode } from "../transcript/decode.ts"
import { breathe, chunksOf, isMissing, makeWalk, otherFormOf, plainPathOf, problemWith, type Walk } from "./disk.ts"
import { relativesOf, type ThreadFile } from "./family.ts"
import { databaseNamed, type FileIdentity, type Head, type HeadOptions, readHead, saversOf } from "./head.ts"
import type { PathProblem, SearchOptions } from "./options.ts"

// Where the relatives of some files may lie.

const filesIn = (folders: Iterable<string>, walk: Walk) => [...folders].flatMap((folder) => [...walk.under(folder)])

function filesNear(threads: ReadonlyArray<ThreadFile>, walk: Walk): Array<string> {
  const taken = new Set<string>()
  const folders = new Set<string>()
  const namesAmong = new Map<string, Set<string>>()
  for (const { path, thread, saved } of threads) {
    // A relative path may not show the home that it is in.
    const whole = resolve(path)
    taken.add(whole)
    for (const folder of saved.familyFolders(whole, thread)) folders.add(folder)
    const far = saved.elsewhere?.(whole, thread)
    if (far) namesAmong.set(far.among, (namesAmong.get(far.among) ?? new Set<string>()).add(far.name))
  }
  const asGiven = (folder: string) => (isAbsolute(threads[0]?.path ?? "") ? folder : relative("", folder) || ".")
  const beside = filesIn([...folders].map(asGiven), walk)
  const apart = [...namesAmong].flatMap(([among, names]) => [...walk.named(asGiven(among), names)])
  return [...beside, ...apart].filter((path) => !taken.has(resolve(path)))
}

// The search itself.

/** Other JSON files lie among sessions for reasons of their own. */
const LINES_FILE = /\.(?:jsonl|ndjson)(?:\.\w+)?$/i

interface OtherFile {
  readonly path: string
  readonly bytes: number
  readonly modifiedAt: number | undefined
  readonly kind: Exclude<Head, FileIdentity> | PathProblem
}

interface Sorted {
  readonly threads: ReadonlyArray<ThreadFile>
  readonly others: ReadonlyArray<OtherFile>
  /** The files that are named as a provider's database. */
  readonly databases: ReadonlyArray<string>
}

export interface Found extends Sorted {
  /** Like `others`, but not asked for: they only lie where a child's file might. */
  readonly strays: ReadonlyArray<OtherFile>
}

interface Search {
  /** The files at a path, and those of their descendants. */
  readonly at: (path: string) => Promise<Found>
  readonly within: (folders: ReadonlyArray<string>) => Promise<Found>
  /** These files alone. */
  readonly among: (paths: ReadonlyArray<string>) => Promise<Found>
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
function withoutTwins({ threads, others, strays, databases }: Found): Found {
  const ids = new Map(threads.map(({ path, thread }) => [path, thread.id]))
  function isKept(file: ThreadFile | OtherFile): boolean {
    const plain = plainPathOf(file.path)
    return plain === file.path || !ids.has(plain) || (isThread(file) && file.thread.id !== ids.get(plain))
  }
  return { threads: threads.filter(isKept), others: others.filter(isKept), strays: strays.filter(isKept), databases }
}

/** Finds saved files by their heads. Asked again, it reads only the heads that it does not know yet. */
export function makeSearch(options: SearchOptions & HeadOptions): Search {
  const { adapters, provider, signal } = options
  const known = new Map<string, ThreadFile | OtherFile>()
  const databaseOf = (name: string) => databaseNamed(options, name)
  const isNamedAsDocument = (path: string) =>
    saversOf(options).some(({ saved }) => saved.framesIn && saved.cluesIn?.(resolve(path))?.id !== undefined)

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
    const databases: Array<string> = []
    for (const path of listed) {
      if (databaseOf(basename(path))) {
        databases.push(path)
        continue
      }
      const file = await examine(path)
      if (file.path !== path && listed.includes(file.path)) continue
      known.set(file.path, file)
      if (isThread(file)) {
        if (provider === undefined || file.adapter.name === provider) threads.push(file)
      } else if (file.kind === "recording" || LINES_FILE.test(path) || isNamedAsDocument(path)) others.push(file)
    }
    return { threads, others, databases }
  }

  /** `list` gives the paths. What it cannot enter is among the others. */
  function makeFinder() {
    const blocked: Array<OtherFile> = []
    const walk = makeWalk(
      (kind) => blocked.push({ path: kind.path, bytes: 0, modifiedAt: undefined, kind }),
      databaseOf,
    )
    return async (list: (walk: Walk) => Iterable<string>): Promise<Sorted> => {
      const sorted = await sort(list(walk))
      return { ...sorted, others: [...blocked.splice(0), ...sorted.others] }
    }
  }

  async function inFolder(folder: string, find: ReturnType<typeof makeFinder>): Promise<Sorted> {
    const homeFolders = adapters.flatMap(({ saved }) => saved?.folders ?? []).map((name) => join(folder, name))
    const home = await find((walk) => filesIn(homeFolders.filter(isFolder), walk))
    if (home.threads.length > 0) return home
    const rest = await find((walk) => walk.under(folder))
    return { ...rest, others: [...home.others, ...rest.others], databases: [...home.databases, ...rest.databases] }
  }

  async function at(path: string): Promise<Found> {
    const find = makeFinder()
    const { threads, others, databases } = isFolder(path) ? await inFolder(path, find) : await sort([path])
    const near = await find((walk) => filesNear(threads, walk))
    return withoutTwins({
      threads: [...threads, ...relativesOf(threads, near.threads)],
      others,
      databases,
      strays: near.others,
    })
  }

  return {
    at,
    among: async (paths) => withoutTwins({ ...(await sort(paths)), strays: [] }),
    within: async (folders) => withoutTwins({ ...(await makeFinder()((walk) => filesIn(folders, walk))), strays: [] }),
  }
}

// The files that could not be read as a thread's, and yet may be a child's.

export const UNKNOWN_FORMAT = "This may be a subagent's file, but its format is not known, so it is skipped."

export interface Suspect extends PathClues {
  readonly path: string
  /** Undefined if it could be read, and is in no known format. */
  readonly problem: PathProblem | undefined
  readonly isAskedFor: boolean
}

export type Suspects = (adapter: Adapter) => ReadonlyArray<Suspect>

const cluesIn = ({ saved }: Adapter, path: string) => saved?.cluesIn?.(resolve(path))

export function suspectsIn({ others, strays }: Pick<Found, "others" | "strays">, adapter: Adapter): Array<Suspect> {
  function suspect({ path, kind }: OtherFile, isAskedFor: boolean): Array<Suspect> {
    if (kind === "empty" || (kind === "recording" && isAskedFor)) return []
    const clues = cluesIn(adapter, path)
    const problem = typeof kind === "object" ? kind : undefined
    if (clues?.parentId === null || (problem === undefined && clues?.id === undefined)) return []
    return [{ ...clues, path, problem, isAskedFor }]
  }
  return [...others.flatMap((file) => suspect(file, true)), ...strays.flatMap((file) => suspect(file, false))]
}

export function suspectsOf(found: Pick<Found, "others" | "strays">): Suspects {
  const known = new Map<Adapter, ReadonlyArray<Suspect>>()
  return (adapter) => {
    const suspects = known.get(adapter) ?? suspectsIn(found, adapter)
    known.set(adapter, suspects)
    return suspects
  }
}

/** A bad file that the filter would have left out was not asked for. */
export function narrowed(found: Found, { adapters, root, since = -Infinity, until = Infinity }: SearchOptions): Found {
  function passes({ path, kind, modifiedAt = Infinity }: OtherFile): boolean {
    if (kind === "recording") return true
    const clues = adapters.flatMap((adapter) => cluesIn(adapter, path) ?? [])
    const isOfRoot = !root || clues.some(({ id, parentId }) => (parentId ?? id)?.startsWith(root))
    return isOfRoot && modifiedAt >= since && !clues.some(({ startedBetween: [at] = [-Infinity] }) => at >= until)
  }
  if (found.threads.length === 0 || (!root && since === -Infinity && until === Infinity)) return found
  const strays = [...found.strays, ...found.others.filter((file) => !passes(file))]
  return { ...found, others: found.others.filter(passes), strays }
}
