// Writes saved sessions in the forms of versions that cannot be run here, and reads them at once or as they grow.

import { createRollcall, type Rollcall } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import type { Fields, RowReader, SavedFile } from "@agent-rollcall/core/adapter"
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { expect, onTestFinished } from "vitest"
import { claude } from "../src/index.ts"
import { saved } from "../src/saved/sessions.ts"

export const ROOT = "5e551014-0000-4000-8000-000000000000"

/** A row, and whose file it goes to. Rows are a second apart, in the order given, unless they bear a time. */
export type Entry = readonly [owner: string, row: Fields]
export type Metas = Readonly<Record<string, Fields>>

export const timeAt = (second: number) => new Date(Date.UTC(2026, 0, 1, 0, 0, second)).toISOString()
export const root = (...rows: Array<Fields>) => rows.map((row): Entry => [ROOT, row])
export const by = (id: string, ...rows: Array<Fields>) => rows.map((row): Entry => [id, row])

export const text = (text: string) => ({ type: "text", text })
export const use = (id: string, name: string, input: Fields = {}) => ({ type: "tool_use", id, name, input })
export const user = (content: unknown, more: Fields = {}) => ({ type: "user", message: { content }, ...more })
export const queued = (content: string) => ({ type: "queue-operation", operation: "enqueue", content })

export function reply(id: string, block: Fields, stop: string | null, input = 100, output = 10) {
  const usage = { input_tokens: input, output_tokens: output }
  return { type: "assistant", message: { id, model: "sonnet", content: [block], stop_reason: stop, usage } }
}

export const calls = (id: string, name: string, input: Fields = {}) =>
  reply(`m-${id}`, use(id, name, input), "tool_use")
export const answers = (said: string) => reply(`m-${said}`, text(said), "end_turn")
export const spawns = (id: string, prompt = "Sort it.") => calls(id, "Agent", { description: "Sorter", prompt })

export const returns = (id: string, content: string, toolUseResult?: unknown, isError = false) =>
  user([{ type: "tool_result", tool_use_id: id, content, is_error: isError }], { toolUseResult })

export const launched = (id: string, agentId: string) =>
  returns(id, `Async agent launched.\nagentId: ${agentId}`, { status: "async_launched", agentId })

export const completed = (id: string, agentId: string, said: string, more: Fields = {}) =>
  returns(id, said, { status: "completed", agentId, content: [text(said)], ...more })

export const notice = (id: string, status: string, rest = "") =>
  `<task-notification>\n<task-id>${id}</task-id>\n<status>${status}</status>\n` +
  `<summary>Agent "Sorter" finished</summary>\n${rest}</task-notification>`

const stamped = (entries: ReadonlyArray<Entry>) =>
  entries.map(([id, row], index): Entry => {
    const whose = id === ROOT ? { isSidechain: false } : { isSidechain: true, agentId: id }
    return [id, { parentUuid: null, sessionId: ROOT, ...whose, uuid: `u${index}`, timestamp: timeAt(index), ...row }]
  })

/** Gives the home that holds the session. */
export function save(entries: ReadonlyArray<Entry>, metas: Metas = {}): string {
  const home = mkdtempSync(join(tmpdir(), "rollcall-rows-"))
  onTestFinished(() => rmSync(home, { recursive: true }))
  function append(name: string, value: Fields) {
    const path = join(home, "projects", "-app", name)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, `${JSON.stringify(value)}\n`, { flag: "a" })
  }
  for (const [id, row] of stamped(entries))
    append(id === ROOT ? `${ROOT}.jsonl` : `${ROOT}/subagents/agent-${id}.jsonl`, row)
  for (const [id, meta] of Object.entries(metas)) append(`${ROOT}/subagents/agent-${id}.meta.json`, meta)
  return home
}

export async function readAtOnce(
  entries: ReadonlyArray<Entry>,
  metas: Metas = {},
  options: Parameters<typeof createRollcall>[0] = {},
): Promise<Rollcall> {
  const rollcall = createRollcall(options)
  const codes: Array<string> = []
  rollcall.onDiagnostic(({ code }) => code === "missing_file" || codes.push(code))
  const home = save(entries, metas)
  await replayPath(rollcall, home, { adapters: [claude] })
  expect(codes).toEqual([])
  const events: Array<unknown> = []
  rollcall.subscribe((event) => events.push(event))
  await replayPath(rollcall, home, { adapters: [claude] })
  expect(events).toEqual([])
  return rollcall
}

/** Each row as it is written, from when only the root has a file. */
export function readAsItGrows(entries: ReadonlyArray<Entry>, metas: Metas = {}): Rollcall {
  const fileOf = (id: string): SavedFile => {
    const about = { startedAt: null, cwd: null, title: null, path: null }
    return { id, parentId: id === ROOT ? null : ROOT, companion: metas[id], ...about }
  }
  const open = saved.open(new Map<string, string>(), [fileOf(ROOT)])
  const readers = new Map<string, RowReader>()
  let reader = open(fileOf(ROOT))
  readers.set(ROOT, reader)
  const rollcall = createRollcall()
  const translator = { translate: (row: unknown) => reader.translate(row) }
  const connection = rollcall.attach({ name: "claude", detect: () => true, open: () => translator }, { time: "wire" })
  connection.signal(reader.opening)
  for (const [id, row] of stamped(entries)) {
    reader = readers.get(id) ?? open(fileOf(id))
    readers.set(id, reader)
    connection.push(row)
  }
  connection.end()
  return rollcall
}

export async function expectChildren(entries: ReadonlyArray<Entry>, expected: Array<object>, metas: Metas = {}) {
  expect((await readAtOnce(entries, metas)).list(), "at once").toMatchObject(expected)
  expect(readAsItGrows(entries, metas).list(), "as it grows").toMatchObject(expected)
}

export const without = (id: string, entries: ReadonlyArray<Entry>) => entries.filter(([owner]) => owner !== id)

/** The same under a child `amid`, whose file keeps only the text of each result. */
export const nested = (entries: ReadonlyArray<Entry>): Array<Entry> => [
  ...root(spawns("outer", "Delegate."), launched("outer", "amid")),
  ...by("amid", user("Delegate.")),
  ...entries.map(([id, row]): Entry => {
    if (id !== ROOT || row.type === "queue-operation") return [id, row]
    return ["amid", { ...row, toolUseResult: undefined }]
  }),
  ...by("amid", answers("Delegated.")),
]
