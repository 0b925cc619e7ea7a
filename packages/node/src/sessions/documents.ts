// Threads that are saved as a state and not as a log: in one JSON document, or in a database. Their frames are played in
// the order of their times, as they came live.

import type { SavedFile, SavedFrame, SavedSessions } from "@agent-rollcall/core/adapter"
import { parseObject } from "../transcript/frames.ts"
import { breathe, CHUNK_BYTES } from "./disk.ts"
import type { SessionPlayer, ThreadPlayer } from "./session.ts"

export interface FrameSource {
  readonly player: ThreadPlayer
  readonly path: string | null
  /** Where in its file the document starts. Without it, the frames are numbered. */
  readonly line?: number
  readonly frames: Iterable<SavedFrame> | AsyncIterable<SavedFrame>
}

/** Is told how much has been played, and resolves when more may be. */
type Pace = (bytes: number) => Promise<unknown>

async function* numbered({ frames, ...source }: FrameSource) {
  let line = 0
  for await (const { at, frame } of frames) yield { line: ++line, ...source, at, frame }
}

/** Gives its size. */
function playFrame(next: Omit<Required<FrameSource>, "frames"> & SavedFrame, lineBytes: number): number {
  const { player, path, line, frame } = next
  let text: string
  try {
    text = JSON.stringify(frame)
  } catch {
    player.warn("A saved message is nested too deep or is too long, and is skipped.", line)
    player.loseRows()
    return 0
  }
  const size = Buffer.byteLength(text)
  player.play(path, size > lineBytes ? null : text, line)
  return size
}

/** It holds one frame of each source. Of two with the same time, the one from the earlier source comes first. */
export async function playInOrder(sources: ReadonlyArray<FrameSource>, lineBytes: number, pace: Pace): Promise<void> {
  const heads = []
  for (const rest of sources.map(numbered)) {
    const { value } = await rest.next()
    if (value) heads.push({ next: value, rest })
  }
  let bytes = 0
  while (heads.length > 0) {
    const first = heads.reduce((a, b) => (b.next.at < a.next.at ? b : a))
    bytes += playFrame(first.next, lineBytes)
    if (bytes >= CHUNK_BYTES) {
      await pace(bytes)
      await breathe()
      bytes = 0
    }
    const { value } = await first.rest.next()
    if (value) first.next = value
    else heads.splice(heads.indexOf(first), 1)
  }
  await pace(bytes)
}

/** Holds back the rows of a session that are whole threads, until all of its files have been read. */
export class Documents {
  readonly #session: SessionPlayer
  readonly #saved: SavedSessions
  readonly #lineBytes: number
  readonly #held = new Map<string, FrameSource & { readonly length: number; readonly startedAt: number }>()

  constructor(session: SessionPlayer, saved: SavedSessions, lineBytes: number) {
    this.#session = session
    this.#saved = saved
    this.#lineBytes = lineBytes
  }

  /** In place of the session's own `begin`. */
  begin(file: SavedFile): ThreadPlayer {
    const own = this.#session.begin(file)
    const { framesIn, identify } = this.#saved
    if (framesIn === undefined) return own
    const play: ThreadPlayer["play"] = (path, text, line) => {
      const row = text === null ? undefined : parseObject(text)
      const frames = row && framesIn(row)
      if (text === null || frames === undefined) return own.play(path, text, line)
      // One file may hold several, one after another.
      const thread = identify([row], path) ?? file
      const { length } = text
      if (length <= (this.#held.get(thread.id)?.length ?? 0)) return
      const player = thread.id === file.id ? own : this.#session.begin({ ...thread, path, companion: undefined })
      this.#held.set(thread.id, { player, path, line, frames, length, startedAt: thread.startedAt ?? 0 })
    }
    return { ...own, play }
  }

  async play(pace: Pace): Promise<void> {
    const sources = [...this.#held.values()].sort((a, b) => a.startedAt - b.startedAt)
    this.#held.clear()
    if (sources.length > 0) await playInOrder(sources, this.#lineBytes, pace)
  }
}
