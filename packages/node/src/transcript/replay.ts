import type { Adapter, Rollcall } from "@agent-rollcall/core"
import type { Mark } from "@agent-rollcall/core/internal"
import type { TranscriptsByPrefix } from "./again.ts"
import { decode, type ReplaySource } from "./decode.ts"
import { detectProvider } from "./detect.ts"
import { splitRows } from "./frames.ts"
import { FrameHash, hasStore } from "./marks.ts"
import { createPlayer, type Player } from "./player.ts"

/** A store is given time after each piece of this length. */
const PIECE = 256 * 1024

export function* piecesOf(chunk: Uint8Array | string): Generator<Uint8Array | string> {
  for (let start = 0; start < chunk.length; start += PIECE) {
    yield typeof chunk === "string" ? chunk.slice(start, start + PIECE) : chunk.subarray(start, start + PIECE)
  }
}

/** How an input is replayed. */
export interface ReplayOptions {
  /** The providers that the recording may be from. */
  readonly adapters: ReadonlyArray<Adapter>
  /** The name of one of `adapters`, in place of detection. */
  readonly provider?: string | undefined
  /** The end of the input is not the end of the connection, so open children stay open. */
  readonly keepOpen?: boolean | undefined
}

/** What `replay` read. */
export interface ReplaySummary {
  readonly provider: string
  /** The lines that were not blank. */
  readonly lines: number
}

/** Plays what `replay` has found to be no saved session. `knownLines` are those that a store knows by a digest. */
export async function replayRecording(
  rollcall: Rollcall,
  source: ReplaySource,
  options: ReplayOptions,
  knownLines: number,
  transcripts?: TranscriptsByPrefix,
): Promise<ReplaySummary> {
  const { adapters, provider, keepOpen = false } = options
  const { lineBytes } = rollcall.limits
  const detector = detectProvider(adapters, provider, lineBytes)
  let player: Player | undefined
  let lines = 0
  const hash = hasStore(rollcall) ? new FrameHash() : undefined
  let [length, isUnmarkedRepeat] = [0, false]
  const mark = hash && ((): Mark => ({ hash: hash.value(), length, isUnmarkedRepeat }))

  function play(text: string | null, line: number): void {
    hash?.add(text)
    length += text?.length ?? 1
    isUnmarkedRepeat = line <= knownLines
    player?.play(text, line)
  }

  function take(text: string | null, line: number): void {
    lines++
    if (player) return play(text, line)
    const detected = detector.offer({ text, line })
    if (detected === undefined) return
    player = createPlayer(rollcall, { ...detected, adapters, mark, transcripts })
    for (const held of detected.held) play(held.text, held.line)
  }

  const splitter = splitRows(lineBytes, take)
  try {
    for await (const chunk of decode(source)) {
      for (const piece of piecesOf(chunk)) {
        splitter.write(piece)
        if (rollcall.isFull()) await rollcall.flush()
      }
    }
    splitter.end()
  } finally {
    // Also when the source fails half way: no child may be left running for ever.
    if (keepOpen) player?.leaveOpen()
    else player?.end()
  }
  if (player === undefined) throw detector.failure()
  await rollcall.flush()
  return { provider: player.provider, lines }
}
