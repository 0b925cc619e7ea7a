// Reads a replayed file once more, for the transcript of one of its children.

import type { Rollcall, TranscriptSource } from "@agent-rollcall/core"
import { statSync } from "node:fs"
import { resolve } from "node:path"
import { UnreadableInput } from "./error.ts"
import { historyOf } from "./history.ts"

/** Gives the source for the connections of an input that have this prefix. */
export type TranscriptsByPrefix = (prefix: string | undefined) => TranscriptSource

export const changedSinceRead = (path: string): UnreadableInput =>
  new UnreadableInput("unrecognised", `${path} has changed or gone since it was read.`)

function stampOf(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false })
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}`
}

/** Call it before the first reading. `play` must give the same frames as that did. */
export function transcriptsInFile(
  given: string,
  lineBytes: number,
  play: (scratch: Rollcall, path: string) => Promise<unknown>,
): TranscriptsByPrefix {
  const path = resolve(given)
  const stamp = stampOf(path)
  function assertUnchanged(): void {
    if (stamp === undefined || stampOf(path) !== stamp) throw changedSinceRead(given)
  }
  return (prefix) => async (child) => {
    assertUnchanged()
    const history = await historyOf(child, (scratch) => play(scratch, path), { prefix, lineBytes })
    assertUnchanged()
    return history
  }
}
