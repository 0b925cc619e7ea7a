// Which files belong together.

import { plainNameOf } from "./disk.ts"
import type { FileIdentity } from "./head.ts"
import type { SessionFilter } from "./options.ts"

export interface ThreadFile extends FileIdentity {
  readonly path: string
  readonly bytes: number
  readonly modifiedAt: number
}

export interface Family {
  readonly key: string
  /** The topmost thread that is named. Its own file may be missing. */
  readonly rootId: string
  /** The file nearest to the root. */
  readonly top: ThreadFile
  /** Children before their parents. */
  readonly files: ReadonlyArray<ThreadFile>
  readonly startedAt: number | null
  readonly updatedAt: number
}

const keyOf = ({ adapter }: FileIdentity, id: string) => `${adapter.name}\n${id}`

/** Gives the ids from a file's own thread up to its topmost ancestor. */
function lineages(files: ReadonlyArray<ThreadFile>): (file: ThreadFile) => Array<string> {
  const parents = new Map(files.map((file) => [keyOf(file, file.thread.id), file.thread.parentId]))
  for (const file of files) {
    const { parentId, grandparentId } = file.thread
    if (parentId === null || grandparentId === undefined) continue
    if (!parents.has(keyOf(file, parentId))) parents.set(keyOf(file, parentId), grandparentId)
  }
  return (file) => {
    const ids = new Set([file.thread.id])
    for (let id = file.thread.parentId; id !== null && !ids.has(id); id = parents.get(keyOf(file, id)) ?? null) {
      ids.add(id)
    }
    return [...ids]
  }
}

/** The same for all parts of a thread that is split over folders, and for a file before and after it is compressed. */
export const partsKeyOf = (file: ThreadFile) => keyOf(file, `${file.thread.id}\n${plainNameOf(file.path)}`)

/** The descendants of `ancestors`, and their own other parts. */
export function relativesOf(ancestors: ReadonlyArray<ThreadFile>, others: ReadonlyArray<ThreadFile>) {
  if (others.length === 0) return []
  const own = new Set(ancestors.map(partsKeyOf))
  const wanted = new Set(ancestors.map((file) => keyOf(file, file.thread.id)))
  const lineageOf = lineages(others)
  return others.filter(
    (file) =>
      own.has(partsKeyOf(file)) || lineageOf(file).some((id, index) => index > 0 && wanted.has(keyOf(file, id))),
  )
}

const startOf = ({ thread, modifiedAt }: ThreadFile) => thread.startedAt ?? modifiedAt

/** The oldest comes first. */
export function familiesOf(files: ReadonlyArray<ThreadFile>): Array<Family> {
  const lineageOf = lineages(files)
  const placed = files
    .map((file) => ({ file, lineage: lineageOf(file) }))
    .toSorted((a, b) => b.lineage.length - a.lineage.length || startOf(a.file) - startOf(b.file))
  const groups = new Map<string, { rootId: string; top: ThreadFile; files: Array<ThreadFile>; updatedAt: number }>()
  for (const { file, lineage } of placed) {
    const rootId = lineage.at(-1) ?? file.thread.id
    const group = groups.get(keyOf(file, rootId)) ?? { rootId, top: file, files: [], updatedAt: 0 }
    groups.set(keyOf(file, rootId), group)
    group.files.push(file)
    if (group.top.thread.id !== file.thread.id || plainNameOf(group.top.path) !== plainNameOf(file.path))
      group.top = file
    group.updatedAt = Math.max(group.updatedAt, file.modifiedAt)
  }
  return Array.from(groups, ([key, group]) => ({ key, ...group, startedAt: group.top.thread.startedAt })).toSorted(
    (a, b) => startOf(a.top) - startOf(b.top),
  )
}

/** A family's files by `partsKeyOf`, in the order in which they are to be read. */
export function partsIn({ files }: Family): Map<string, [ThreadFile, ...Array<ThreadFile>]> {
  const groups = new Map<string, [ThreadFile, ...Array<ThreadFile>]>()
  for (const file of files) {
    const key = partsKeyOf(file)
    if (groups.get(key)?.push(file) === undefined) groups.set(key, [file])
  }
  return groups
}

export const passes = (family: Family, { root = "", since = -Infinity, until = Infinity }: SessionFilter) =>
  family.rootId.startsWith(root) && family.updatedAt >= since && startOf(family.top) < until
