import type { Rollcall } from "@agent-rollcall/core"
import { roomIn } from "@agent-rollcall/core/internal"
import { type TranscriptsByPrefix, transcriptsInFile } from "../transcript/again.ts"
import { decode, type ReplaySource } from "../transcript/decode.ts"
import { UnreadableInput } from "../transcript/error.ts"
import { splitRows } from "../transcript/frames.ts"
import { hasStore, withKnownLines } from "../transcript/marks.ts"
import { piecesOf, type ReplayOptions, replayRecording, type ReplaySummary } from "../transcript/replay.ts"
import { chunksOf } from "./disk.ts"
import { Documents } from "./documents.ts"
import { checkAdapters, readHead } from "./head.ts"
import { playSession } from "./session.ts"

type Chunk = Uint8Array | string

/**
 * Streams one file's content into `rollcall`: Rollcall's own recording, bare frames, T3 Code's envelope, or one file of
 * a saved session, whose relatives only `replayPath` can find. A string is the text, not a path. Rejects with
 * `UnreadableInput`, having changed nothing, if the input is empty, unrecognised or of a newer format.
 */
export async function replay(rollcall: Rollcall, source: ReplaySource, options: ReplayOptions): Promise<ReplaySummary> {
  return replayFile(rollcall, source, options, undefined)
}

/** Call it before the file is read. */
export const transcriptsAt = (
  path: string,
  { limits }: Rollcall,
  { adapters, provider }: ReplayOptions,
): TranscriptsByPrefix =>
  transcriptsInFile(path, limits.lineBytes, (scratch, whole) =>
    replay(scratch, chunksOf(whole), { adapters, provider }),
  )

/** `replay`. An input that is the regular file at `path` can be read again, for a store or for a transcript. */
export async function replayFile(
  rollcall: Rollcall,
  given: ReplaySource,
  options: ReplayOptions,
  path: string | undefined,
): Promise<ReplaySummary> {
  checkAdapters("replay", options)
  const reread = path === undefined ? undefined : () => chunksOf(path)
  const transcripts = path === undefined ? undefined : transcriptsAt(path, rollcall, options)
  const { source, knownLines } = hasStore(rollcall)
    ? await withKnownLines(rollcall, given, reread)
    : { source: given, knownLines: 0 }
  const decoded = decode(source)
  const held: Array<Chunk> = []

  async function* peek(): AsyncGenerator<Chunk> {
    for (let next = await decoded.next(); !next.done; next = await decoded.next()) {
      held.push(typeof next.value === "string" ? next.value : Buffer.from(next.value))
      yield next.value
    }
  }

  async function* whole(): AsyncGenerator<Chunk> {
    yield* held.splice(0)
    yield* decoded
  }

  try {
    const head = await readHead(peek(), null, { ...options, lineBytes: rollcall.limits.lineBytes })
    if (typeof head === "string") return await replayRecording(rollcall, whole(), options, knownLines, transcripts)
    const provider = head.adapter.name
    if (options.provider !== undefined && options.provider !== provider) {
      throw new UnreadableInput("unrecognised", `This is a session of ${provider}, not of ${options.provider}.`)
    }
    let lines = 0
    const file = { ...head.thread, path: null, companion: undefined }
    const player = playSession(rollcall, head, [file], { onRow: () => lines++ })
    try {
      const documents = new Documents(player, head.saved, rollcall.limits.lineBytes)
      const { play } = documents.begin(file)
      const rows = splitRows(rollcall.limits.lineBytes, (text, line) => play(null, text, line))
      for await (const chunk of whole()) {
        for (const piece of piecesOf(chunk)) {
          rows.write(piece)
          await roomIn(rollcall)
        }
      }
      rows.end()
      await documents.play(async () => roomIn(rollcall))
      player.audit()
    } finally {
      if (options.keepOpen) player.leaveOpen()
      else player.end()
    }
    await rollcall.flush()
    return { provider, lines }
  } finally {
    await decoded.return(undefined)
  }
}
