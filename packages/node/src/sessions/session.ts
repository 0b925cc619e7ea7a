import type { Adapter, Connection, Rollcall, TranscriptSource } from "@agent-rollcall/core"
import type { RowReader, SavedFile, Signal, Translation, Wants } from "@agent-rollcall/core/adapter"
import {
  accountForSpawns,
  BoundedMemory,
  type InternalAttachOptions,
  lineTooLong,
  markLacking,
} from "@agent-rollcall/core/internal"
import { FrameHash, hasStore } from "../transcript/marks.ts"
import { asInSession, renamed } from "../transcript/repeated-ids.ts"
import { Census, type CensusFinding, type Surroundings } from "./census.ts"
import type { FileIdentity } from "./head.ts"

export interface ThreadPlayer {
  /** `text` is null for a row past the limit. */
  readonly play: (path: string | null, text: string | null, line: number) => void
  /** Some of its rows cannot be read, and they may hold any spend or child. */
  readonly loseRows: () => void
  /** Tells why a row is not played. */
  readonly warn: (message: string, line: number) => void
}

interface Source {
  readonly id: string | undefined
  readonly path: string | null
  readonly reader: RowReader | undefined
}

export interface SessionPlayer {
  readonly begin: (file: SavedFile) => ThreadPlayer
  /** Tells, once each, of the children that have no file and the files that gave no child. */
  readonly audit: (surroundings?: Surroundings) => void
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
  { adapter, saved }: FileIdentity,
  files: ReadonlyArray<SavedFile>,
  { onRow, onFile, isFollowed }: SessionHooks,
  transcriptSource?: TranscriptSource,
): SessionPlayer {
  const { adapterMemory, lineBytes } = rollcall.limits
  let readerFor: ((file: SavedFile) => RowReader) | undefined
  let wants: Wants | undefined
  /** Whether the present row was read, and nothing in it had to be skipped. */
  let isUnderstood = false
  const census = new Census(saved)
  let current: Source | undefined
  let lineNow = 0
  let connection: Connection | undefined
  let now: number | undefined
  let hash: FrameHash | undefined
  let length = 0
  const rootId = files.at(-1)?.parentId ?? files.at(-1)?.id ?? ""
  const idOf = (id: string) => (saved.repeatsIds && id !== rootId ? `${rootId}:${id}` : id)
  const named = (signals: ReadonlyArray<Signal>) => (saved.repeatsIds ? renamed(signals, idOf) : signals)

  const dispatcher: Adapter = {
    name: adapter.name,
    detect: () => true,
    open(_memory, wanted) {
      wants = wanted
      return { translate, skim }
    },
  }

  function translate(row: unknown): Translation {
    if (current?.reader === undefined) return { threadId: null, signals: [] }
    const translation = current.reader.translate(row)
    census.take(translation, current, lineNow)
    isUnderstood = translation.problem === undefined
    return distinct(translation)
  }

  /** A reader looks only at the start of a row, so a torn one must go the slow way to be noticed. */
  function skim(text: string): Translation | undefined {
    const translation = text.endsWith("}") ? current?.reader?.skim?.(text) : undefined
    isUnderstood = translation !== undefined
    return translation && distinct(translation)
  }

  function distinct(translation: Translation): Translation {
    if (!saved.repeatsIds) return translation
    const { threadId, signals } = translation
    return { ...translation, threadId: threadId && idOf(threadId), signals: named(signals) }
  }

  /** Only a transcript that is kept can lack something. */
  const unheard = ({ id, parentId, isInternal }: SavedFile): Array<Signal> =>
    wants?.thoughts && parentId !== null && !isInternal ? [{ type: "unheard", id: idOf(id) }] : []

  /** A child's file that came without its ancestors' must still have a root to be shown under. */
  const isOrphan = (file: SavedFile): file is SavedFile & { readonly parentId: string } =>
    file === files.at(-1) && file.parentId !== null && rollcall.get(file.id) === undefined

  const options: InternalAttachOptions = {
    file: () => current?.path ?? undefined,
    time: () => now,
    mark: hasStore(rollcall)
      ? () => hash && { hash: hash.value(), length, threadId: current?.id && idOf(current.id) }
      : undefined,
    watches: isFollowed,
    hasLongIds: saved.repeatsIds,
    transcriptSource:
      transcriptSource && saved.repeatsIds ? (child) => transcriptSource(asInSession(child)) : transcriptSource,
  }

  function turnTo(source: Source): Connection {
    if (current !== source && source.path !== null) onFile?.(source.path)
    current = source
    return (connection ??= rollcall.attach(dispatcher, options))
  }

  function tell({ code, message, path, line, lackingId, fileless }: CensusFinding): void {
    current = { id: undefined, path, reader: undefined }
    connection ??= rollcall.attach(dispatcher, options)
    if (lackingId !== undefined) markLacking(connection, idOf(lackingId))
    connection.warn(code, message, line)
    if (fileless === undefined || !wants?.thoughts) return
    // As the word of the thread that named it, so that a store still waits for the child's own file.
    current = { id: fileless.namedBy, path, reader: undefined }
    hash = hasStore(rollcall) ? new FrameHash().add(`${fileless.id} has no file`) : undefined
    connection.signal([{ type: "unheard", id: idOf(fileless.id) }])
  }

  return {
    begin(file) {
      // First, since a connection tells what the app wants.
      connection ??= rollcall.attach(dispatcher, options)
      readerFor ??= saved.open(new BoundedMemory(adapterMemory), files, wants)
      const reader = readerFor(file)
      let source = { id: file.id, path: file.path, reader }
      const rowHash = hasStore(rollcall) ? new FrameHash() : undefined
      const { opening } = reader
      hash = rowHash && opening.length > 0 ? new FrameHash().add(JSON.stringify(opening)) : undefined
      census.addFile(file, reader)
      turnTo(source).signal(named(opening))
      let isFirstRow = true
      return {
        play(path, text, line) {
          if (path !== source.path) source = { ...source, path }
          onRow()
          hash = rowHash?.add(text)
          length += text?.length ?? 1
          lineNow = line
          isUnderstood = false
          if (text === null) turnTo(source).warn("line_too_long", lineTooLong(lineBytes), line)
          else turnTo(source).push(text, line)
          if (!isUnderstood && unheard(file).length > 0) turnTo(source).signal(unheard(file))
          // After the first row, which may name the true root.
          if (isFirstRow && isOrphan(file)) turnTo(source).signal([{ type: "root", id: file.parentId }])
          isFirstRow = false
        },
        warn: (message, line) => turnTo(source).warn("invalid_frame", message, line),
        loseRows() {
          hash = rowHash && new FrameHash().add(`${file.id} lost rows after ${rowHash.value()}`)
          census.loseRows()
          turnTo(source).signal([{ type: "gap", id: idOf(file.id), reason: "partly_reported" }, ...unheard(file)])
          markLacking(turnTo(source), idOf(file.id))
        },
      }
    },
    audit: (surroundings) => census.findings(surroundings).forEach(tell),
    keepTime(signals) {
      current = hash = undefined
      // No report will follow these hints, so their grace is taken to be over.
      now = rollcall.clock.now() - rollcall.limits.graceMs
      if (signals.length > 0) connection?.signal(named(signals))
      now = rollcall.clock.now()
      connection?.signal([])
      if (connection) accountForSpawns(connection, "returned")
    },
    leaveOpen: () => connection && accountForSpawns(connection, "all"),
    end() {
      // Only the length of this mark matters.
      if (hasStore(rollcall)) hash ??= new FrameHash()
      connection?.end()
      connection = undefined
      now = undefined
    },
  }
}
