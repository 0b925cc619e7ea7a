import { statSync } from "node:fs"
import type { SavedFile } from "../saved.ts"
import { decode } from "../transcript/decode.ts"
import { UnreadableInput } from "../transcript/error.ts"
import { parseObject } from "../transcript/json.ts"
import { chunksOf, isMissing, problemWith } from "./disk.ts"
import type { ThreadFile } from "./family.ts"
import type { PathProblem } from "./options.ts"

const COMPANION_BYTES = 1024 * 1024

async function readCompanion(path: string): Promise<unknown> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return undefined
  const pieces: Array<Buffer> = []
  let bytes = 0
  for await (const chunk of decode(chunksOf(path))) {
    bytes += chunk.length
    if (bytes > COMPANION_BYTES) {
      throw new UnreadableInput("unrecognised", `This is longer than ${COMPANION_BYTES} bytes, and is skipped.`)
    }
    pieces.push(Buffer.from(chunk))
  }
  const text = Buffer.concat(pieces).toString().trim()
  const value = parseObject(text)
  if (value || text === "") return value
  throw new UnreadableInput("unrecognised", "This is not a JSON object, and is skipped.")
}

/** Describes a thread by its first part, and by the first companion that one of its parts has. */
export async function withCompanion(
  parts: readonly [ThreadFile, ...Array<ThreadFile>],
  onProblem: (problem: PathProblem) => void,
): Promise<SavedFile> {
  let companion: unknown
  for (const { path, thread, saved } of parts) {
    const beside = saved.companionOf?.(path, thread)
    if (!beside) continue
    companion ??= await readCompanion(beside).catch((error: unknown) => {
      if (!isMissing(error)) onProblem(problemWith(beside, error))
    })
  }
  return { ...parts[0].thread, path: parts[0].path, companion }
}
