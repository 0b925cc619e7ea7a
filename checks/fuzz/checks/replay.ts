import type { Adapter } from "@agent-rollcall/core"
import { replay } from "@agent-rollcall/node"
import { isRecord, parseJson } from "@agent-rollcall/core/adapter"
import { unwrap } from "../../../packages/node/src/transcript/entries.ts"
import { createPlayer } from "../../../packages/node/src/transcript/player.ts"
import { adapters, withoutShortcuts } from "../adapters.ts"
import { bytesOf, type Lines } from "../input.ts"
import { cut, throughOneBuffer } from "../mutate/bytes.ts"
import type { Random } from "../random.ts"
import { expectSame } from "./fault.ts"
import { expectAgreement, expectSound, observe, type Way } from "./observe.ts"

async function* streamOf(pieces: ReadonlyArray<Buffer | string>) {
  yield* throughOneBuffer(pieces)
}

/**
 * What a loop of `JSON.parse` and `push` makes of a file with one object a line, all in envelopes or all bare. Undefined
 * for any other file, where `replay` mends what such a loop cannot.
 */
function plainLoop(adapter: Adapter, bytes: Buffer): Way | undefined {
  const texts = bytes.toString().replace(/\n$/, "").split("\n")
  const objects = texts.map(parseJson).filter(isRecord)
  if (objects.length < texts.length || bytes.includes("\r")) return undefined
  const entries = objects.map(unwrap).filter((entry) => entry !== undefined)
  if (entries.length > 0 && entries.length < objects.length) return undefined
  return (rollcall) => {
    if (entries.length === 0) {
      const connection = rollcall.attach(adapter, { time: "wire" })
      objects.forEach((frame, index) => connection.push(frame, index + 1))
      connection.end()
    } else {
      const player = createPlayer(rollcall, { adapter })
      entries.forEach((entry, index) => player.playEntry(entry, index + 1))
      player.end()
    }
    return { provider: adapter.name, lines: objects.length }
  }
}

export async function checkReplay(adapter: Adapter, lines: Lines, random: Random): Promise<void> {
  const bytes = bytesOf(lines)
  const whole =
    (among: ReadonlyArray<Adapter>): Way =>
    (rollcall) =>
      replay(rollcall, bytes, { adapters: among })
  const inPieces: Way = (rollcall) => replay(rollcall, streamOf(cut(bytes, random)), { adapters })

  const limits = random.oneIn(4) ? { lineBytes: Math.max(1, random.pick(lines).length) } : undefined
  const slow = await observe(whole(adapters.map(withoutShortcuts)), "all", limits)
  expectSound(slow)
  await expectAgreement("A replay is the same with no shortcut", whole(adapters), slow, limits)
  expectSame("A replay is the same however its input is cut", await observe(inPieces, "usual", limits), slow)

  const alone = await observe(whole([adapter]))
  const loop = alone.refusal === null ? plainLoop(withoutShortcuts(adapter), bytes) : undefined
  if (loop) expectSame("A replay is the same as plain pushes", alone, await observe(loop, "all"))
}
