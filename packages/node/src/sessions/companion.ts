import { readFileSync, statSync } from "node:fs"
import type { SavedFile } from "@agent-rollcall/core/adapter"
import { decodeWhole } from "../transcript/decode.ts"
import { UnreadableInput } from "../transcript/error.ts"
import { parseObject } from "../transcript/json.ts"
import { isMissing, problemWith } from "./disk.ts"
import type { ThreadFile } from "./family.ts"
import type { PathProblem } from "./options.ts"

const COMPANION_BYTES = 1024 * 1024

const tooLong = () =>
  new UnreadableInput("unrecognised", `This is longer than ${COMPANION_BYTES} bytes, and is skipped.`)

function readCompanion(path: string): unknown {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (!stats?.isFile()) return undefined
  if (stats.size > COMPANION_BYTES) throw tooLong()
  const bytes = Buffer.from(decodeWhole(readFileSync(path)))
  if (bytes.length > COMPANION_BYTES) throw tooLong()
  const text = bytes.toString().trim()
  const value = parseObject(text)
  if (value || text === "") return value
  throw new UnreadableInput("unrecognised", "This is not a JSON object, and is skipped.")
}

/** Describes a thread by its first part, and by the first companion that one of its parts has. */
export function withCompanion(
  parts: readonly [ThreadFile, ...Array<ThreadFile>],
  onProblem: (problem: PathProblem) => void,
): SavedFile {
  let companion: unknown
  for (const { path, thread, saved } of parts) {
    const beside = saved.companionOf?.(path, thread)
    if (!beside) continue
    try {
      companion ??= readCompanion(beside)
    } catch (error) {
      if (!isMissing(error)) onProblem(problemWith(beside, error))
    }
  }
  return { ...parts[0].thread, path: parts[0].path, companion }
}
