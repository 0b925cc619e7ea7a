import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createRollcall, type Delta, type TranscriptItem } from "@agent-rollcall/core"
import { describe, expect, onTestFinished, test } from "vitest"
import { fetchHistory } from "../src/control/transcript.ts"
import { codex } from "../src/index.ts"
import { readUnlisted } from "../src/live/unlisted.ts"
import { openRollout } from "../src/saved/reader.ts"
import { answers, attach, frames, live, SAVED, saved, server, WORKER } from "./panel.ts"
import { recording } from "./support.ts"

const whole = await live().transcript(WORKER)
const keyOf = ({ kind, id }: TranscriptItem) => `${kind} ${id}`
const sorted = (items: ReadonlyArray<TranscriptItem>) => items.toSorted((a, b) => keyOf(a).localeCompare(keyOf(b)))
const plansIn = (items: ReadonlyArray<TranscriptItem>) => items.filter((item) => item.kind === "plan")
const file = join(
  SAVED,
  readdirSync(SAVED, { recursive: true, encoding: "utf8" }).find((name) => name.includes(WORKER))!,
)
const memory = () => ({ shared: new Map(), local: new Map() })

test("the frames give reasoning and each version of a plan, with their runs", () => {
  expect(whole.complete).toBe(true)
  expect(whole.items.map(({ kind, run }) => `${kind} ${run}`).join()).toBe(
    "text 1,reasoning 1,plan 1,plan 1,plan 1,tool_call 1,tool_result 1,tool_call 1,tool_call 1,text 1,tool_result 1," +
      "tool_call 2,tool_result 2,text 2,text 2,tool_result 1",
  )
  expect(whole.items[1]).toMatchObject({ text: "First this.\n\nThen that." })
  expect(plansIn(whole.items).map(({ text, steps }) => [text, steps])).toEqual(
    ["in_progress", "completed", "in_progress"].map((status) => ["Why.", [{ text: "Look", status }]]),
  )
})

test("frames that come again add nothing, and versions of a plan are told apart with no timestamps", async () => {
  expect(await live([...frames.flatMap((frame) => [frame, frame]), ...frames]).transcript(WORKER)).toEqual(whole)
  const untimed = frames.flatMap(({ emittedAtMs, ...frame }) => [frame, frame])
  expect(plansIn((await live(untimed).transcript(WORKER)).items)).toEqual(plansIn(whole.items))
})

test("nobody who has not asked gets a thought or a delta", () => {
  const { translate } = codex.open(memory(), { thoughts: false, deltas: false })
  const types = frames.flatMap((frame) => translate(frame).signals.map(({ type }) => type))
  expect(types.filter((type) => type === "thought" || type === "delta" || type === "unheard")).toEqual([])
})

test("deltas add up to their items", () => {
  const { rollcall, push } = attach()
  const deltas: Array<Delta> = []
  rollcall.onDelta((delta) => deltas.push(delta))
  push(frames)
  const sums = new Map<string, string>()
  for (const { kind, itemId, text } of deltas)
    sums.set(`${kind} ${itemId}`, (sums.get(`${kind} ${itemId}`) ?? "") + text)
  const written = whole.items.flatMap((item) => {
    const text =
      item.kind === "tool_result" ? item.output : item.kind === "reasoning" || item.kind === "text" ? item.text : ""
    return text && !("role" in item && item.role === "user") ? [[keyOf(item), text]] : []
  })
  expect([...sums]).toEqual(written)
  expect(written).toHaveLength(4)
})

test.each([true, false])("a skimmed frame or row means what a parsed one does (asked: %s)", (isAsked) => {
  const wants = { thoughts: isAsked, deltas: isAsked }
  const pairs = [
    [frames.map((frame) => JSON.stringify(frame)), () => codex.open(memory(), wants)],
    [readFileSync(file, "utf8").trim().split("\n"), () => openRollout(WORKER, new Map(), wants)],
  ] as const
  for (const [lines, open] of pairs) {
    const [fast, slow] = [open(), open()]
    const skimmed = lines.filter((line) => {
      const translation = fast.skim?.(line)
      expect(translation ?? fast.translate(JSON.parse(line))).toEqual(slow.translate(JSON.parse(line)))
      return translation !== undefined
    })
    if (!isAsked) expect(skimmed.length).toBeGreaterThan(10)
  }
})

test("the saved file gives the same items, with a background command's call where that ended", async () => {
  const { items, complete } = await (await saved()).transcript(WORKER)
  expect([sorted(items), complete]).toEqual([sorted(whole.items), true])
  expect(items.slice(0, 7)).toEqual(whole.items.slice(0, 7))
})

describe("read from Codex", () => {
  const paged = ({ cursor = "0" }) => ({
    data: answers.items.slice(+cursor, +cursor + 2),
    nextCursor: +cursor + 2 < answers.items.length ? String(+cursor + 2) : null,
  })
  const recent = (thread = {}, turns = answers.turns) => ({
    "thread/read": () => ({ thread: { ...answers.thread, ...thread } }),
    "thread/items/list": paged,
    "thread/turns/list": () => ({ data: turns }),
  })
  const read = (handlers: Parameters<typeof server>[0], unlisted?: typeof readUnlisted) =>
    fetchHistory({ request: server(handlers).request, local: new Map() }, WORKER, unlisted)
  const listed = whole.items.filter(({ kind }) => kind !== "plan")

  test("it is in the order of the frames, and loads nothing", async () => {
    const { request, methods } = server(recent())
    const { rollcall, push } = attach({}, request)
    push(frames)
    expect(await rollcall.transcript(WORKER)).toEqual({ ...whole, items: listed })
    expect([...new Set(methods())]).toEqual(["thread/read", "thread/items/list", "thread/turns/list"])
  })

  test("its plans come from its file, where that can be read", async () => {
    expect(await read(recent({ path: file }), readUnlisted)).toEqual({ items: whole.items, isWhole: true })
    expect(await read(recent({ path: `${file}.gone.jsonl` }), readUnlisted)).toEqual({ items: listed, isWhole: true })
  })

  test("a turn that was interrupted may lack a call, unless the file shows otherwise", async () => {
    const turns = answers.turns.map((turn) => ({ ...turn, status: "interrupted" }))
    expect(await read(recent({}, turns))).toMatchObject({ isWhole: false })
    expect(await read(recent({ path: file }, turns), readUnlisted)).toMatchObject({ isWhole: true })
    const folder = mkdtempSync(join(tmpdir(), "rollcall-unlisted-"))
    onTestFinished(() => rmSync(folder, { recursive: true }))
    const path = join(folder, "rollout.jsonl")
    const rows = readFileSync(file, "utf8")
    // Empty, damaged, and cut off while a command ran.
    for (const text of ["", `${rows}{"cut`, rows.slice(0, rows.indexOf("\n", rows.indexOf("Process running")))]) {
      writeFileSync(path, text)
      expect(await read(recent({ path }, turns), readUnlisted)).toMatchObject({ isWhole: false })
    }
  })

  test("an older version gives its turns in one piece, without the history that the child was forked from", async () => {
    const inherited = {
      id: "01a20000-0000-7000-8000-000000000000",
      items: [{ type: "agentMessage", id: "m", text: "Old." }],
    }
    const own = answers.turns.toReversed().map(({ id }) => ({
      id,
      items: answers.items.flatMap(({ turnId, item }) => (turnId === id ? [item] : [])),
    }))
    const history = await read({ "thread/read": () => ({ thread: { id: WORKER, turns: [inherited, ...own] } }) })
    expect([sorted(history?.items ?? []), history?.isWhole]).toEqual([sorted(listed), false])
  })

  test("an item that cannot be read is a hole, and a thread that is not kept has none", async () => {
    const broken = { turnId: answers.turns[0].id, item: { type: "agentMessage", id: "m" } }
    const handlers = { ...recent(), "thread/items/list": () => ({ data: [...answers.items, broken] }) }
    expect(await read(handlers)).toEqual({ items: listed, isWhole: false })
    expect(await read({})).toBeUndefined()
  })
})

describe("a transcript is not called whole", () => {
  const gapOf = async (some: ReadonlyArray<unknown>) => (await live(some).transcript(WORKER)).incompleteReason
  const ofWorker = (method: string) =>
    frames.findIndex((frame) => frame.method === method && frame.params.threadId === WORKER)
  const without = (from: number, to: number) =>
    frames.filter(({ params }, index) => index < from || index >= to || params?.threadId !== WORKER)

  test("when the start or the end of a turn was missed", async () => {
    expect(await gapOf(without(0, ofWorker("turn/plan/updated")))).toBe("partly_reported")
    expect(await gapOf(without(ofWorker("turn/plan/updated"), ofWorker("turn/completed") + 1))).toBe("partly_reported")
  })

  test("when the app shook hands again during a turn", async () => {
    expect(await gapOf(frames.toSpliced(ofWorker("turn/plan/updated"), 0, frames[0]))).toBe("partly_reported")
  })

  test("when a catch-up has read its turns back", async () => {
    const { request } = server({
      "thread/read": ({ threadId: id }) => ({
        thread: id === WORKER ? { ...answers.thread, historyMode: null, status: { type: "idle" } } : { id },
      }),
      "thread/loaded/list": () => ({ data: [WORKER] }),
      "thread/turns/list": ({ threadId }) => ({ data: threadId === WORKER ? answers.turns : [] }),
    })
    const { rollcall, connection, push } = attach({ transcripts: true }, request)
    push(frames.slice(0, ofWorker("turn/plan/updated")))
    await connection.catchUp()
    expect(rollcall.get(WORKER)).toMatchObject({ run: 2, status: "completed" })
    expect(await rollcall.transcript(WORKER)).toMatchObject({ incompleteReason: "partly_reported" })
  })

  test("for a child of codex exec", async () => {
    const rollcall = createRollcall({ transcripts: true })
    recording("exec-v1", "saved/codex").forEach(rollcall.attach(codex).push)
    expect(await rollcall.transcript(rollcall.list()[0].id)).toMatchObject({ items: [], complete: false })
  })
})
