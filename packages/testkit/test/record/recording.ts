import { mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createRollcall } from "@agent-rollcall/core"
import { onTestFinished } from "vitest"
import { createRecorder } from "../../src/record/recorder.ts"

/** In a folder of its own, since test files that share a worker share this module too. */
export function newPath() {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-test-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return join(folder, "recording.jsonl")
}

/** Its frames hold their own signals, and no time. */
export const toy = {
  name: "toy",
  detect: (frame) => "say" in frame,
  open: () => ({ translate: ({ say = [] }) => ({ threadId: null, signals: say }) }),
}

export const framesIn = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ rollcall }) => rollcall === "inbound")
    .map(({ frame, text }) => frame ?? text)

export function recording(env = {}, options = {}, path = newPath()) {
  const record = createRecorder(path, options)
  const connection = createRollcall().attach(toy, { record, env })
  return { record, connection, read: () => framesIn(readFileSync(path, "utf8")) }
}

export function written(frames, env = {}, options = {}) {
  const { record, connection, read } = recording(env, options)
  for (const frame of frames) connection.push(frame)
  record.close()
  return read()
}
