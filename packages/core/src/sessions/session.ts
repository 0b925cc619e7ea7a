import type { Connection, Rollcall } from "../api.ts"
import { lineTooLong } from "../limits.ts"
import { BoundedMemory } from "../projection/memory.ts"
import { accountForSpawns, type ConnectOptions } from "../projection/connection.ts"
import type { RowReader, SavedFile } from "../saved.ts"
import type { Signal } from "../signal.ts"
import type { LineSplitter } from "../transcript/lines.ts"
import { FrameHash, hasStore } from "../transcript/marking.ts"
import type { Adapter } from "../translation.ts"
import type { Identity } from "./head.ts"
import { splitRows } from "./rows.ts"

export interface SessionPlayer {
  /** Starts on one file. Its bytes go into what this returns. */
  readonly begin: (file: SavedFile) => LineSplitter
  /** Says that what was read so far is all the past. Time moves on to the present. */
  readonly keepTime: (signals: ReadonlyArray<Signal>) => void
  /** Ends the open children as lost. A row that comes later opens a new connection. */
  readonly end: () => void
  /** In place of `end`, for a session whose children stay open. */
  readonly leaveOpen: () => void
}

export interface SessionHooks {
  readonly onRow: () => void
  readonly onFile?: ((path: string) => void) | undefined
  readonly isFollowed?: boolean | undefined
}

/** Gives the files of one session to one connection, so that all else works as it does live. */
export function playSession(
  rollcall: Rollcall,
  { adapter, saved }: Identity,
  files: ReadonlyArray<SavedFile>,
  { onRow, onFile, isFollowed }: SessionHooks,
): SessionPlayer {
  const { adapterMemory, lineBytes } = rollcall.limits
  const readerFor = saved.open(new BoundedMemory(adapterMemory), files)
  let current: { readonly id: string; readonly path: string | null; readonly reader: RowReader } | undefined
  let connection: Connection | undefined
  let now: number | undefined
  let hash: FrameHash | undefined
  let length = 0

  const dispatcher: Adapter = {
    name: adapter.name,
    detect: () => true,
    open: () => ({
      translate: (row) => current?.reader.translate(row) ?? { threadId: null, signals: [] },
      // A reader looks only at the start of a row, so a torn one must go the slow way to be noticed.
      skim: (text) => (text.endsWith("}") ? current?.reader.skim?.(text) : undefined),
    }),
  }

  /** A child's file that came without its ancestors' must still have a root to be shown under. */
  const isOrphan = (file: SavedFile): file is SavedFile & { readonly parentId: string } =>
    file === files.at(-1) && file.parentId !== null && rollcall.get(file.id) === undefined

  const options: ConnectOptions = {
    file: () => current?.path ?? undefined,
    time: () => now,
    mark: hasStore(rollcall) ? () => hash && { hash: hash.value(), length, threadId: current?.id } : undefined,
    watches: isFollowed,
  }

  function turnTo(source: NonNullable<typeof current>): Connection {
    if (current !== source && source.path !== null) onFile?.(source.path)
    current = source
    return (connection ??= rollcall.attach(dispatcher, options))
  }

  return {
    begin(file) {
      const source = { id: file.id, path: file.path, reader: readerFor(file) }
      const rowHash = hasStore(rollcall) ? new FrameHash() : undefined
      const { opening } = source.reader
      hash = rowHash && opening.length > 0 ? new FrameHash().add(JSON.stringify(opening)) : undefined
      turnTo(source).signal(opening)
      let isFirstRow = true
      return splitRows(lineBytes, (text, line) => {
        onRow()
        hash = rowHash?.add(text)
        length += text?.length ?? 1
        if (text === null) turnTo(source).warn("line_too_long", lineTooLong(lineBytes), line)
        else turnTo(source).push(text, line)
        // After the first row, which may name the true root.
        if (isFirstRow && isOrphan(file)) turnTo(source).signal([{ type: "root", id: file.parentId }])
        isFirstRow = false
      })
    },
    keepTime(signals) {
      current = hash = undefined
      // No report will follow these hints, so their grace is taken to be over.
      now = rollcall.clock.now() - rollcall.limits.graceMs
      if (signals.length > 0) connection?.signal(signals)
      now = rollcall.clock.now()
      connection?.signal([])
      if (connection) accountForSpawns(connection, "returned")
    },
    leaveOpen: () => connection && accountForSpawns(connection, "all"),
    end() {
      // Only the length of this mark matters.
      hash ??= new FrameHash()
      connection?.end()
      connection = undefined
      now = undefined
    },
  }
}
