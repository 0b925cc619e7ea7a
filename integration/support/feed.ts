// What the adapters' own tests share.

import { readFileSync } from "node:fs"
import {
  type Adapter,
  createRollcall,
  type Diagnostic,
  type Item,
  type Subagent,
  type SubagentEvent,
} from "@agent-rollcall/core"

type Frame = ReturnType<typeof JSON.parse>

export function readFrames(folder: string, name: string): Array<Frame> {
  const text = readFileSync(new URL(`../../recordings/${folder}/${name}.jsonl`, import.meta.url), "utf8")
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
}

/** The frames up to and including the first that passes the test. */
export function until(frames: ReadonlyArray<Frame>, isLast: (frame: Frame) => unknown): Array<Frame> {
  const last = frames.findIndex(isLast)
  if (last < 0) throw new Error("The recording has no such frame.")
  return frames.slice(0, last + 1)
}

/** Pushes the frames, and leaves the connection open. */
export function feedTo(adapter: Adapter, frames: ReadonlyArray<unknown>) {
  const rollcall = createRollcall()
  const events: Array<SubagentEvent> = []
  const items: Array<Item> = []
  const diagnostics: Array<Diagnostic> = []
  rollcall.subscribe((event) => events.push(event))
  rollcall.onItem(({ item }) => items.push(item))
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  const connection = rollcall.attach(adapter, { time: "wire" })
  const tags = frames.map((frame) => connection.push(frame))
  const child = (index = 0) => rollcall.list()[index]!
  /** The values that a field of the first child took, in turn. */
  const history = (field: keyof Subagent) =>
    events
      .filter(({ subagent }) => subagent.id === child().id)
      .map(({ subagent }) => subagent[field])
      .filter((value, index, all) => index === 0 || value !== all[index - 1])
  const ends = () => events.filter(({ type }) => type === "ended")
  return { rollcall, connection, events, items, diagnostics, tags, child, history, ends }
}
