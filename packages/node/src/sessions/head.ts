import type { Adapter, Fields } from "@agent-rollcall/core"
import type { SavedSessions, SavedThread } from "@agent-rollcall/core/adapter"
import { recognises } from "../transcript/detect.ts"
import { unwrap } from "../transcript/entries.ts"
import { UnreadableInput } from "../transcript/error.ts"
import { parseObject, splitRows } from "../transcript/frames.ts"
import { piecesOf } from "../transcript/replay.ts"
import type { SearchOptions } from "./options.ts"

const HEAD_LINES = 200
const HEAD_LENGTH = 8 * 1024 * 1024

export interface FileIdentity {
  readonly adapter: Adapter
  readonly saved: SavedSessions
  readonly thread: SavedThread
}

/** `other_json` has objects that no adapter knows. */
export type Head = FileIdentity | "recording" | "other_json" | "not_json" | "empty"

export interface HeadOptions extends Pick<SearchOptions, "adapters" | "provider"> {
  readonly lineBytes: number
  /** Reads on after a root is known, until it has a title. */
  readonly wantsTitle?: boolean
}

export function checkAdapters(caller: string, options: Pick<SearchOptions, "adapters" | "provider">): void {
  if (!Array.isArray(options?.adapters)) {
    throw new TypeError(`${caller} needs its adapters: { adapters: [codex, claude] }.`)
  }
  const names = options.adapters.map(({ name }) => name)
  if (options.provider === undefined || names.includes(options.provider)) return
  const message = `There is no provider named ${options.provider}; use ${names.join(" or ")}.`
  throw new UnreadableInput("unknown_provider", message)
}

/** The adapters that have saved sessions, of those that are asked for. */
export const saversOf = ({ adapters, provider }: Pick<SearchOptions, "adapters" | "provider">) =>
  adapters.flatMap((adapter) =>
    adapter.saved && (provider ?? adapter.name) === adapter.name ? [{ adapter, saved: adapter.saved }] : [],
  )

export const databaseNamed = (askers: Pick<SearchOptions, "adapters" | "provider">, name: string) =>
  saversOf(askers).find(({ saved }) => saved.database?.fileName.test(name))?.saved.database

function identify(adapters: ReadonlyArray<Adapter>, rows: ReadonlyArray<Fields>, path: string | null) {
  for (const adapter of adapters) {
    const { saved } = adapter
    try {
      const thread = saved?.identify(rows, path)
      if (saved && thread) return { adapter, saved, thread }
    } catch {
      // Rows that make an adapter throw are not its own.
    }
  }
  return undefined
}

/** Takes no more of the decoded `chunks` than it needs to tell what they are. */
export async function readHead(
  chunks: AsyncIterable<Uint8Array | string>,
  path: string | null,
  { adapters, lineBytes, wantsTitle }: HeadOptions,
): Promise<Head> {
  const rows: Array<Fields> = []
  let head: Head = "empty"
  let lines = 0
  let length = 0
  let isDone = false

  function judge(row: Fields): Head {
    rows.push(row)
    const identity = identify(adapters, rows, path)
    if (identity || typeof head === "object") return identity ?? head
    return unwrap(row) || adapters.some((adapter) => recognises(adapter, row)) ? "recording" : "other_json"
  }

  const splitter = splitRows(lineBytes, (text) => {
    if (isDone) return
    const row = text === null ? undefined : parseObject(text)
    head = row ? judge(row) : head === "empty" ? "not_json" : head
    length += text?.length ?? 0
    const isKnown =
      typeof head === "object"
        ? !wantsTitle || head.thread.parentId !== null || head.thread.title !== null
        : head === "recording"
    isDone = isKnown || ++lines >= HEAD_LINES || length > HEAD_LENGTH
  })
  try {
    for await (const chunk of chunks) {
      for (const piece of piecesOf(chunk)) {
        splitter.write(piece)
        if (isDone) return head
      }
    }
    splitter.end()
  } catch (error) {
    // A fault past the line that decided is for the real read to meet, however the input was cut.
    if (!isDone) throw error
  }
  return head
}
