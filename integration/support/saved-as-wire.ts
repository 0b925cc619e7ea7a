// Makes a wire of a saved session, so that the conformance suite can try an adapter that has no other.

import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { type Adapter, fieldsOf, parseJson, type SavedFile, type SavedSessions } from "@agent-rollcall/core/adapter"

function readSaved(path: string, saved: SavedSessions) {
  const rows = readFileSync(path, "utf8").trimEnd().split("\n").map(parseJson)
  const thread = saved.identify(rows, path)
  if (thread === undefined) throw new Error(`${path} is not identified.`)
  const beside = saved.companionOf?.(path, thread)
  const file: SavedFile = { ...thread, path, companion: beside && parseJson(readFileSync(beside, "utf8")) }
  return { file, rows }
}

/** Each frame is `{ savedBy, row }`. Children's rows come first, as when the files are replayed. */
export function savedAsWire({ name, saved }: Adapter, home: string) {
  if (saved === undefined) throw new Error(`${name} saves no sessions.`)
  const all = readdirSync(home, { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".jsonl"))
    .map((path) => readSaved(join(home, path), saved))
    .toSorted((a, b) => (a.file.startedAt ?? 0) - (b.file.startedAt ?? 0))
  const children = all.filter(({ file }) => file.parentId !== null)
  const read = [...children, ...all.filter(({ file }) => file.id === children[0]?.file.parentId)]
  const files = read.map(({ file }) => file)
  const adapter: Adapter = {
    name,
    detect: (frame) => "savedBy" in fieldsOf(frame),
    open({ local }, wants) {
      const readerFor = saved.open(local, files, wants)
      const readers = new Map(files.map((file) => [file.id, readerFor(file)]))
      return {
        translate(frame) {
          const { savedBy, row } = fieldsOf(frame)
          const reader = typeof savedBy === "string" ? readers.get(savedBy) : undefined
          const translation = reader?.translate(row) ?? { threadId: null, signals: [] }
          return { ...translation, signals: [...(reader?.opening ?? []), ...translation.signals] }
        },
      }
    },
  }
  const frames = read.flatMap(({ file, rows }) => rows.map((row) => ({ savedBy: file.id, row })))
  const isChild = new Set(children.map(({ file }) => file.id))
  const owners = ({ savedBy }: { savedBy: string }): string => (isChild.has(savedBy) ? savedBy : "root")
  return { adapter, recording: frames, owners }
}
