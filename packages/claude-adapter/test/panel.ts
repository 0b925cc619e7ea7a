// One recorded session, as its frames and as its saved files. See panel/README.md.

import { createRollcall, type Rollcall, type RollcallOptions } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { claude } from "../src/index.ts"

const HOME = fileURLToPath(new URL("panel", import.meta.url))

export const FRAMES = readFileSync(join(HOME, "frames.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line))

/** Pushes the frames, and leaves the connection open. */
export function live(frames: ReadonlyArray<object> = FRAMES, options: RollcallOptions = { transcripts: true }) {
  const rollcall = createRollcall(options)
  const codes: Array<string> = []
  rollcall.onDiagnostic(({ code }) => codes.push(code))
  const connection = rollcall.attach(claude, { time: "wire" })
  for (const frame of frames) connection.push({ session_id: "s", ...frame })
  return { rollcall, connection, codes }
}

export async function saved(home = HOME, options: RollcallOptions = { transcripts: true }): Promise<Rollcall> {
  const rollcall = createRollcall(options)
  await replayPath(rollcall, join(home, "projects"), { adapters: [claude] })
  return rollcall
}

export const named = (rollcall: Rollcall, name: string) => rollcall.list().find((child) => child.name === name)

export const transcriptOf = (rollcall: Rollcall, name: string) => rollcall.transcript(named(rollcall, name)?.id ?? name)
