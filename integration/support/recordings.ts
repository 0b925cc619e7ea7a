import { readdirSync, readFileSync } from "node:fs"
import { claude } from "@agent-rollcall/claude-adapter"
import { codex } from "@agent-rollcall/codex-adapter"
import type { Adapter, Status } from "@agent-rollcall/core"

export type Frame = ReturnType<typeof JSON.parse>

/** See `recordings/README.md`. */
interface Expected {
  readonly id: string
  readonly status: Status
  readonly parentId?: string | null
  readonly run?: number
  readonly result?: string
  readonly error?: string
  readonly usage: { readonly inputTokens: number; readonly outputTokens: number; readonly exact: boolean }
}

export interface Recording {
  readonly name: string
  readonly adapter: Adapter
  readonly frames: ReadonlyArray<Frame>
  readonly subagents: ReadonlyArray<Expected>
  readonly mayAlsoList?: ReadonlyArray<string>
}

function load(adapter: Adapter): Array<Recording> {
  const folder = new URL(`../../recordings/${adapter.name}/`, import.meta.url)
  const read = (file: string) => readFileSync(new URL(file, folder), "utf8")
  const expected = JSON.parse(read("expected.json"))
  return readdirSync(folder)
    .filter((file) => file.endsWith(".jsonl"))
    .map((file) => {
      const name = file.slice(0, -".jsonl".length)
      const lines = read(file).trim().split("\n")
      return {
        name: `${adapter.name}/${name}`,
        adapter,
        frames: lines.map((line) => JSON.parse(line)),
        ...expected[name],
      }
    })
}

export const recordings = [codex, claude].flatMap(load)

function without(recording: Recording, what: string, fields: ReadonlyArray<string>): Recording {
  const text = JSON.stringify(recording.frames, (key, value) => (fields.includes(key) ? undefined : value))
  return { ...recording, name: `${recording.name} without ${what}`, frames: JSON.parse(text) }
}

const TIMES = ["emittedAtMs", "startedAtMs", "completedAtMs", "startedAt", "completedAt", "written_at", "timestamp"]

export const untimed = recordings.map((recording) => without(recording, "times", TIMES))

/** As current providers print them, with and without timestamps. */
export const current = [...recordings, ...untimed]

/** As versions of Claude Code with no run ids print them. */
export const older = current
  .filter(({ adapter }) => adapter === claude)
  .map((recording) => without(recording, "run ids", ["run_id"]))
