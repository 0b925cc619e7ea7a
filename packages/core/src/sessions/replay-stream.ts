import type { Rollcall } from "../api.ts"
import { roomIn } from "../durable/pace.ts"
import { decode } from "../transcript/decode.ts"
import { UnreadableInput } from "../transcript/error.ts"
import { replay, type ReplayOptions, type ReplaySummary } from "../transcript/replay.ts"
import { checkAdapters, readHead } from "./head.ts"
import { playSession } from "./session.ts"

type Chunk = Uint8Array | string

/** As `replay`, for a stream that may also be one saved file. With no path, its relatives cannot be found. */
export async function replayStream(
  rollcall: Rollcall,
  source: AsyncIterable<Chunk>,
  options: ReplayOptions,
): Promise<ReplaySummary> {
  checkAdapters("replayStream", options)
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
    if (typeof head === "string") return await replay(rollcall, whole(), options)
    const provider = head.adapter.name
    if (options.provider !== undefined && options.provider !== provider) {
      throw new UnreadableInput("unrecognised", `This is a session of ${provider}, not of ${options.provider}.`)
    }
    let lines = 0
    const file = { ...head.thread, path: null, companion: undefined }
    const player = playSession(rollcall, head, [file], { onRow: () => lines++ })
    try {
      const rows = player.begin(file)
      for await (const chunk of whole()) {
        rows.write(chunk)
        await roomIn(rollcall)
      }
      rows.end()
    } finally {
      if (!options.keepOpen) player.end()
    }
    await rollcall.flush()
    return { provider, lines }
  } finally {
    await decoded.return(undefined)
  }
}
