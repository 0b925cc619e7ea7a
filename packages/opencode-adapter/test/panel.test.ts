// The fixtures are of the real OpenCode, from `integration/live/opencode/panel.test.ts`: a child that is steered, fails,
// and is given a second run.

import { readFileSync } from "node:fs"
import {
  createRollcall,
  type Delta,
  type Fields,
  manualClock,
  SendRefused,
  type TranscriptItem,
} from "@agent-rollcall/core"
import { fieldsOf } from "@agent-rollcall/core/adapter"
import { expect, test } from "vitest"
import { opencode } from "../src/index.ts"

const rowsOf = (name: string): Array<Fields> =>
  readFileSync(new URL(`fixtures/${name}.jsonl`, import.meta.url), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

const events = rowsOf("steered-events").map((frame) => fieldsOf(frame.payload ?? frame))
const history = rowsOf("steered-messages")
const infoOf = (event: Fields | undefined) => fieldsOf(fieldsOf(event?.properties).info)
const sessions = events.filter(({ type }) => String(type).startsWith("session.")).map(infoOf)
const session = sessions.findLast(({ parentID }) => parentID) ?? {}
const [id, rootId] = [String(session.id), String(session.parentID)]
const indexOf = (text: string) => events.findIndex((event) => JSON.stringify(event).includes(text))
const usd = (amount: number) => expect.closeTo(amount, 9)
const refusal = (code: number) => Object.assign(new Error(`HTTP ${code}`), { code })

type Serve = (method: string, params: Fields) => unknown

function setUp(serve?: Serve, transcripts = false) {
  const rollcall = createRollcall({ transcripts })
  const asked: Array<[string, Fields]> = []
  const request =
    serve && (async (method: string, params: Fields) => (asked.push([method, params]), serve(method, params)))
  const connection = rollcall.attach(opencode, { request })
  connection.declareRoot(rootId)
  const push = (frames: ReadonlyArray<unknown>) => frames.forEach((frame) => connection.push(frame))
  return { rollcall, connection, asked, push }
}

const server: Serve = (method) =>
  ({
    [`GET /session/${rootId}`]: sessions[0],
    [`GET /session/${rootId}/children`]: [session],
    [`GET /session/${id}`]: session,
    [`GET /session/${id}/message`]: history,
  })[method] ?? []

function heard() {
  const { rollcall, push } = setUp()
  const [items, deltas]: [Array<TranscriptItem>, Array<Delta>] = [[], []]
  rollcall.onTranscript(({ item }) => items.push(item))
  rollcall.onDelta((delta) => deltas.push(delta))
  push(events)
  return { rollcall, items, deltas }
}

test("the records have OpenCode's dollars, fields and earlier runs", () => {
  const { rollcall } = heard()
  expect(rollcall.get(id)).toMatchObject({
    run: 2,
    cwd: "/demo/project",
    effort: "high",
    costUsd: usd(0.03),
    usage: { outputTokens: 30, reasoningTokens: 9 },
    earlierRuns: [{ status: "failed", cause: "reported" }],
  })
  const root = { title: "test", cwd: "/demo/project", model: "m", costUsd: usd(0.02), tree: { costUsd: usd(0.05) } }
  expect(rollcall.root(rootId)).toMatchObject(root)
})

const edited = (from: RegExp, to: string) => events.map((event) => JSON.stringify(event).replace(from, to))

test("frames that come twice cost once", () => {
  const { rollcall, push } = setUp()
  push([...events, ...events])
  expect(rollcall.root(rootId)?.tree.costUsd).toEqual(usd(0.05))
})

test.each(["0", "-1", "1e308", '"free"'])("a cost of %s is no figure, and hides no tokens", (cost) => {
  const { rollcall, push } = setUp()
  push(edited(/"cost":[\d.]+/g, `"cost":${cost}`))
  expect(rollcall.root(rootId)?.tree).toMatchObject({ costUsd: null, costComplete: false, usage: { outputTokens: 50 } })
})

test("cache writes are told apart, and each step is priced as its own model", () => {
  const rollcall = createRollcall({ prices: { deep: { input: 1e6, output: 0 } } })
  const connection = rollcall.attach(opencode)
  for (const frame of edited(/"write":0/g, '"write":5'))
    connection.push(frame.replace('"modelID":"m"', '"modelID":"x"'))
  expect(rollcall.get(id)?.usage.cacheWriteTokens).toBeGreaterThanOrEqual(15)
  expect(rollcall.root(rootId)?.tree.unpricedModels).toEqual(["x"])
})

test("a root with a placeholder for a title is known by its first prompt", () => {
  const { rollcall, push } = setUp()
  push(edited(/"title":"test"/, '"title":"New session - 2026"'))
  expect(rollcall.root(rootId)?.title).toBe("panel")
})

test("deltas add up to their items, and a plan is an item", () => {
  const { items, deltas } = heard()
  const written = items.filter((item) => item.kind === "reasoning" || (item.kind === "text" && item.role !== "user"))
  const textOf = ({ id, kind }: TranscriptItem) =>
    deltas.flatMap((delta) => (delta.itemId === id && delta.kind === kind ? [delta.text] : [])).join("")
  expect(written.map(textOf)).toEqual(["First a plan.", "Nearly there.", "Once more.", "All is well."])
  expect(written).toMatchObject(written.map((item) => ({ text: textOf(item) })))
  expect(items.filter(({ kind }) => kind === "plan")).toMatchObject([{ steps: [{ text: "Look" }, { text: "Report" }] }])
})

test("an app that wants neither thoughts nor deltas is given none", () => {
  const memory = new Map<string, string>()
  const { translate } = opencode.open({ shared: memory, local: memory }, { thoughts: false, deltas: false })
  const types = new Set(events.flatMap((event) => translate(event).signals.map(({ type }) => type)))
  expect(["output", "thought", "delta", "unheard"].filter((type) => [...types].includes(type))).toEqual(["output"])
})

test.each([false, true])("a transcript is the same after a restart, with transcripts: %s", async (transcripts) => {
  const { rollcall, connection } = setUp(server, transcripts)
  await connection.catchUp()
  expect(await rollcall.transcript(id)).toEqual({
    items: heard().items,
    next: null,
    complete: true,
    incompleteReason: null,
  })
})

const connected = { type: "server.connected", properties: {} }

test.each([
  ["joined after the first run", events.slice(indexOf("Try again.") - 1)],
  ["a prompt was missed", events.filter((_, n) => n !== indexOf("Be brief.") && n !== indexOf("Be brief.") - 1)],
  [
    "the stream broke off within a step",
    [connected, ...events.slice(0, indexOf('"delta":"Once"')), connected, ...events.slice(indexOf('"delta":"All"'))],
  ],
])("what was kept is not called whole when %s, and OpenCode is asked", async (_, frames) => {
  const [alone, served] = [setUp(undefined, true), setUp(server, true)]
  for (const { push } of [alone, served]) push(frames)
  expect(await alone.rollcall.transcript(id)).toMatchObject({ complete: false, incompleteReason: "partly_reported" })
  // A prompt that was missed counts as a new run.
  const items = heard().items.map(({ run: _run, ...item }) => item)
  expect(await served.rollcall.transcript(id)).toMatchObject({ complete: true, items })
})

test("a child that was joined late has the dollars of its earlier steps", () => {
  const { rollcall, push } = setUp()
  push(events.slice(indexOf("Try again.") - 1))
  expect(rollcall.get(id)?.costUsd).toBeGreaterThanOrEqual(0.02)
})

const notes = Array.from({ length: 200 }, (_, n) => ({
  info: { id: `note${n}`, sessionID: id, role: "user", time: { created: n + 1 } },
  parts: [{ id: `text${n}`, sessionID: id, messageID: `note${n}`, type: "text", text: `Note ${n}` }],
}))
const pageOf = ({ limit, before }: Fields) =>
  notes.slice(0, before ? JSON.parse(atob(String(before))).time - 1 : undefined).slice(-Number(limit ?? 0))

test.each<[string, Serve, number]>([
  ["takes the cursor", (_, params) => pageOf(params), 3],
  ["refuses the cursor", (_, params) => (params.before ? Promise.reject(refusal(400)) : pageOf(params)), 3],
  ["ignores the cursor", (_, { limit }) => pageOf({ limit }), 3],
  ["knows no pages", () => notes, 1],
])("a long history is read whole from a server that %s", async (_, serve, requests) => {
  const { rollcall, push, asked } = setUp(serve)
  push(events)
  expect((await rollcall.transcript(id)).items.map(({ id }) => id)).toEqual(notes.map((_, n) => `text${n}`))
  expect(asked).toHaveLength(requests)
})

test("a deleted child has no transcript, and takes no input", async () => {
  const { rollcall, push } = setUp(() => Promise.reject(refusal(404)))
  push([...events, { type: "session.deleted", properties: { info: { id } } }])
  expect(await rollcall.transcript(id)).toMatchObject({ items: [], complete: false })
  expect(rollcall.get(id)?.can.send).toBe(false)
  await expect(rollcall.send(id, "More.")).rejects.toThrow(SendRefused)
})

test.each<[string, Serve]>([
  ["its session", server],
  ["its last prompt", (method, params) => (method === `GET /session/${id}` ? { id } : server(method, params))],
])("a message goes to the child's own agent and model, as %s names them", async (_, serve) => {
  const { rollcall, push, asked } = setUp(serve)
  push(events)
  expect(asked).toEqual([])
  expect(rollcall.get(id)?.can).toEqual({ stop: false, send: true })
  await rollcall.send(id, "More.")
  const settings = { agent: "planner", model: { providerID: "scripted", modelID: "deep" }, variant: "high" }
  expect(asked.at(-1)).toEqual([
    `POST /session/${id}/prompt_async`,
    { ...settings, directory: "/demo/project", parts: [{ type: "text", text: "More." }] },
  ])
})

test("the step that a steer follows does not end the run, however long the next one takes", () => {
  const clock = manualClock()
  const rollcall = createRollcall({ clock })
  const connection = rollcall.attach(opencode)
  const stepEnd = events.findIndex((event) => infoOf(event).finish === "stop" && fieldsOf(infoOf(event).time).completed)
  for (const event of events.slice(0, stepEnd + 1)) connection.push(event)
  clock.advance(60_000)
  expect(rollcall.get(id)).toMatchObject({ status: "running", steps: 2 })
})
