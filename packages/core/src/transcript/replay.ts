import type { Rollcall } from "../api.ts"
import type { Adapter } from "../translation.ts"
import { decode, type ReplaySource } from "./decode.ts"
import { detectProvider } from "./detect.ts"
import { splitFrames } from "./frames.ts"
import { createPlayer, type Player } from "./player.ts"

export { UnreadableInput } from "./error.ts"

/** A store is given time after each piece of this length. */
const PIECE = 256 * 1024

export interface ReplayOptions {
  /** The providers that the recording may be from. */
  readonly adapters: ReadonlyArray<Adapter>
  /** The name of one of `adapters`, in place of detection. */
  readonly provider?: string | undefined
  /** The end of the input is not the end of the connection, so open children stay open. */
  readonly keepOpen?: boolean | undefined
}

export interface ReplaySummary {
  readonly provider: string
  /** The lines that were not blank. */
  readonly lines: number
}

/**
 * Streams one recording into `rollcall`: Rollcall's own format, bare frames, one a line, or T3 Code's envelope. A
 * string is the recording's text, not a path. Rejects with `UnreadableInput`, having changed nothing, if the input is
 * empty, unrecognised or of a newer format.
 */
export async function replay(rollcall: Rollcall, source: ReplaySource, options: ReplayOptions): Promise<ReplaySummary> {
  if (!Array.isArray(options?.adapters))
    throw new TypeError("replay needs its adapters: { adapters: [codex, claude] }.")
  const { adapters, provider, keepOpen = false } = options
  const { lineBytes } = rollcall.limits
  const detector = detectProvider(adapters, provider, lineBytes)
  let player: Player | undefined
  let lines = 0

  function take(text: string | null, line: number): void {
    lines++
    if (player) return player.play(text, line)
    const detected = detector.offer({ text, line })
    if (detected === undefined) return
    player = createPlayer(rollcall, { ...detected, adapters })
    for (const held of detected.held) player.play(held.text, held.line)
  }

  const splitter = splitFrames(lineBytes, { onLine: take, onTooLong: (line) => take(null, line) })
  try {
    for await (const chunk of decode(source)) {
      for (let start = 0; start < chunk.length; start += PIECE) {
        splitter.write(
          typeof chunk === "string" ? chunk.slice(start, start + PIECE) : chunk.subarray(start, start + PIECE),
        )
        if (rollcall.isFull()) await rollcall.flush()
      }
    }
    splitter.end()
  } finally {
    // Also when the source fails half way: no child may be left running for ever.
    if (!keepOpen) player?.end()
  }
  if (player === undefined) throw detector.failure()
  await rollcall.flush()
  return { provider: player.provider, lines }
}
