// The sessions that Qwen Code and Gemini CLI save. What is expected comes from each recording's script.

import * as fs from "node:fs"
import { basename, dirname, join } from "node:path"
import { createRollcall } from "@agent-rollcall/core"
import { gemini } from "@agent-rollcall/gemini-adapter"
import { listSessions, replay, replayPath, savedTranscripts } from "@agent-rollcall/node"
import { qwen } from "@agent-rollcall/qwen-adapter"
import { assertConformance } from "@agent-rollcall/testkit"
import { describe, expect, onTestFinished, test } from "vitest"
import { isLong } from "../checks/long.ts"
import { builtIn as adapters } from "./support/adapters.ts"
import { savedAsWire } from "./support/saved-as-wire.ts"
import { copyHome, PATIENTLY, rowsOf, write } from "./support/saved-home.ts"

const of = (script) => `general-purpose-${script}`
const spent = (inputTokens, outputTokens) => ({ usage: { inputTokens, outputTokens } })
const calls = (count) => spent(100 * count, 10 * count)
const GOOD = "227247b1-246d-4dfe-afbd-3f3c7e9163fb"
const BAD = "28123ae4-5666-4dd5-89f2-a36e036cbe9e"
const FIRST_TWIN = "d4d454ee-b1ef-4784-90dd-85f854256d8f"
const LONG_ANSWER = `${"A long answer. ".repeat(16)}The end.`

const TRUTH = {
  "qwen/nested": [
    { id: of("lead"), parentId: null, status: "completed", result: "One of two.", ...calls(2) },
    { id: of("good"), parentId: of("lead"), status: "completed", result: "Nothing there.", ...calls(2) },
    { id: of("bad"), parentId: of("lead"), status: "failed", error: "400 scripted failure", ...calls(0) },
    { id: of("broken"), status: "failed", error: "400 scripted failure", ...calls(1) },
  ],
  "qwen/cancel": [
    { id: of("quick"), status: "completed", result: "Done at once.", ...calls(1) },
    { id: of("lead"), status: "interrupted", ...calls(1) },
    { id: of("leaf"), parentId: of("lead"), status: "interrupted", ...calls(1) },
  ],
  "qwen/killed": [
    { id: of("quick"), status: "completed", result: "Done at once.", ...calls(1) },
    { id: of("lead"), status: "unknown", ...calls(1) },
    { id: of("leaf"), parentId: of("lead"), status: "unknown", ...calls(1) },
  ],
  "qwen/background": [
    { id: of("twice"), status: "completed", run: 2, result: "Second answer.", ...calls(2) },
    { id: of("stopped"), status: "interrupted", ...calls(0) },
  ],
  "qwen/headless": [
    { id: of("steered"), status: "completed", run: 1, result: "Brief & <done>.", ...calls(2) },
    { id: of("broken"), status: "failed", ...calls(0) },
  ],
  "gemini/headless": [
    { id: GOOD, parentId: null, status: "completed", result: LONG_ANSWER, ...spent(4300, 49) },
    { id: BAD, status: "failed", ...spent(3100, 33) },
    { id: "493af2a6-05bf-4fa6-8e9c-d8957c007912", status: "failed", ...spent(8300, 89) },
  ],
  "gemini/acp-cancel": [
    { id: FIRST_TWIN, status: "completed", result: "Found twin.", ...spent(2100, 23) },
    { id: "401f159f-ee47-467a-8fdf-871f0ec17f8c", status: "interrupted", ...spent(2200, 26) },
  ],
  "gemini/killed": [
    { id: "9060dfb8-f2b5-4634-a13d-ebaab9539338", status: "completed", result: "Found quick.", ...spent(2100, 23) },
    { id: "a48f8e6e-ec39-4464-ad38-ccaf7c9f000f", status: "unknown", ...spent(3100, 33) },
  ],
}

const homeOf = (sample) => join("recordings/saved", sample)
const filesIn = (home) =>
  fs
    .readdirSync(home, { recursive: true, encoding: "utf8" })
    .flatMap((name) => (name.endsWith(".jsonl") ? join(home, name) : []))
/** The largest, since Gemini also leaves an empty session. */
const rootFileIn = (home) =>
  filesIn(home)
    .filter((path) => basename(dirname(path)) === "chats")
    .toSorted((a, b) => fs.statSync(b).size - fs.statSync(a).size)[0]
const edit = (path, change) => write(path, change(rowsOf(path)).join(""))
const replaceIn = (path, from, to) => edit(path, (rows) => rows.map((row) => row.replaceAll(from, to)))
const byId = (subagents) => Object.fromEntries(subagents.map((child) => [child.id, child]))

async function read(path, settings = {}) {
  const rollcall = createRollcall(settings)
  const codes = []
  rollcall.onDiagnostic(({ code }) => codes.push(code))
  expect((await replayPath(rollcall, path, { adapters })).problems).toEqual([])
  return { rollcall, codes, children: byId(rollcall.list()) }
}

function expectTruth(rollcall, sample) {
  expect(rollcall.list()).toHaveLength(TRUTH[sample].length)
  expect(byId(rollcall.list())).toMatchObject(byId(TRUTH[sample]))
}

describe.each(Object.keys(TRUTH))("%s", (sample) => {
  const adapter = sample.startsWith("qwen") ? qwen : gemini

  test("its root's file gives every child, with exact usage for each that completed", async () => {
    const { rollcall, codes } = await read(rootFileIn(homeOf(sample)))
    expectTruth(rollcall, sample)
    expect(codes).toEqual([])
    for (const { provider, status, inferred, usage } of rollcall.list()) {
      expect([provider, inferred, usage.complete]).toEqual([adapter.name, status === "unknown", status === "completed"])
    }
    expect(rollcall.roots()).toMatchObject([{ cwd: "/demo/project", title: expect.stringContaining(":root]]") }])
  })

  test("rows that are saved twice count once", async () => {
    const { home } = copyHome(sample)
    for (const path of filesIn(home)) edit(path, (rows) => [...rows.flatMap((row) => [row, row]), ...rows])
    expectTruth((await read(home)).rollcall, sample)
  })

  test("transcripts are the same kept, read again, and found in the home", async () => {
    const home = homeOf(sample)
    const [kept, again] = [(await read(home, { transcripts: true })).rollcall, (await read(home)).rollcall]
    for (const { id, provider, rootId, status } of kept.list()) {
      const { items, complete } = await kept.transcript(id)
      expect([items[0], complete]).toMatchObject([{ kind: "text", role: "user" }, status !== "unknown"])
      expect(await again.transcript(id)).toMatchObject({ items, complete })
      const found = await savedTranscripts(adapter, { home })({ provider, threadId: id, rootThreadId: rootId })
      expect(found?.items).toEqual(items)
    }
  })

  test.runIf(isLong || sample.endsWith("headless"))("it conforms", () => {
    const { adapter: asWire, ...wire } = savedAsWire(adapter, homeOf(sample))
    assertConformance({
      adapter: asWire,
      runs: isLong ? undefined : 3,
      recordings: [{ ...wire, subagents: TRUTH[sample] }],
    })
  })
})

test("sessions are found in each agent's home, and Gemini's empty one is left out", async () => {
  const { home } = copyHome("qwen/nested")
  fs.cpSync(homeOf("gemini/acp-cancel"), join(home, ".gemini"), { recursive: true })
  const listed = async (env, userHome) =>
    (await listSessions({ adapters, env, userHome }))
      .map(({ provider, subagents, title, cwd }) => `${provider} ${subagents} ${cwd} ${title}`)
      .toSorted()
  const both = ["gemini 2 /demo/project [[actor:root]] Share out the work.", "qwen 4 /demo/project [[script:root]]"]
  const nowhere = join(home, "nowhere")
  expect(await listed({ QWEN_HOME: home, GEMINI_CLI_HOME: home }, nowhere)).toEqual(both)
  expect(await listed({ QWEN_RUNTIME_DIR: "~", QWEN_HOME: nowhere }, home)).toEqual(both)
  write(join(home, ".qwen/settings.json"), "{}")
  fs.renameSync(join(home, "projects"), join(home, ".qwen/projects"))
  expect(await listed({}, home)).toEqual(both)
})

test.each([qwen, gemini])("live frames given to $name get a diagnostic that names ACP", (adapter) => {
  const rollcall = createRollcall()
  const messages = []
  rollcall.onDiagnostic(({ message }) => messages.push(message))
  rollcall.attach(adapter).push({ method: "session/update" })
  expect(messages).toEqual([expect.stringContaining(`${adapter.name} --acp`)])
})

describe("Qwen Code", () => {
  const metaOf = (path) => path.replace(".jsonl", ".meta.json")

  test("a background shell ends with its notice, and the root's turns and spend are its own", async () => {
    const { rollcall } = await read(homeOf("qwen/background"))
    expect(rollcall.tasks()).toMatchObject([{ kind: "shell", description: "true", status: "completed" }])
    const nested = createRollcall()
    const turns = []
    nested.onTurn((turn) => turns.push(turn))
    await replayPath(nested, homeOf("qwen/nested"), { adapters })
    expect(turns.at(-1)).toMatchObject({ status: "completed", result: "All back.", ...calls(2) })
  })

  test("reasoning is in a transcript, and in the output once, however the API counts it", async () => {
    const { home, fileOf } = copyHome("qwen/nested")
    const before = await read(home)
    expect(before.children[of("good")].usage).toMatchObject({ outputTokens: 20, reasoningTokens: 6 })
    expect((await before.rollcall.transcript(of("good"))).items[1]).toMatchObject({
      kind: "reasoning",
      text: "Look first.",
    })
    replaceIn(fileOf("good"), '"totalTokenCount":110', '"totalTokenCount":113')
    expect((await read(home)).children[of("good")].usage).toMatchObject({ outputTokens: 26, complete: true })
  })

  test("without the root's file, a meta file's end is inferred, and a failure may have been a cancel", async () => {
    const { home } = copyHome("qwen/cancel")
    fs.rmSync(rootFileIn(home))
    expect((await read(home)).children).toMatchObject({
      [of("quick")]: { status: "completed", inferred: true, result: "Done at once." },
      [of("lead")]: { status: "interrupted", inferred: true },
      [of("leaf")]: { status: "unknown" },
    })
  })

  test("a follow-up that was killed is not ended by the notices of the run before it", async () => {
    const { home, fileOf } = copyHome("qwen/background")
    edit(fileOf("twice"), (rows) => rows.slice(0, -1))
    replaceIn(metaOf(fileOf("twice")), '"completed"', '"running"')
    expect((await read(home)).children[of("twice")]).toMatchObject({ status: "unknown", run: 2, result: null })
  })

  test("without meta files, the calls give each child its parent and name", async () => {
    const { home } = copyHome("qwen/nested")
    for (const path of filesIn(home)) fs.rmSync(metaOf(path), { force: true })
    const { rollcall, children } = await read(home)
    expectTruth(rollcall, "qwen/nested")
    expect(children[of("good")].name).toBe("good")
  })

  test("a root's file alone gives its own children, and says that their files are missing", async () => {
    const rollcall = createRollcall()
    const codes = []
    rollcall.onDiagnostic(({ code }) => codes.push(code))
    await replay(rollcall, fs.readFileSync(rootFileIn(homeOf("qwen/background"))), { adapters })
    expect(codes).toEqual(["missing_file", "missing_file"])
    expect(rollcall.list()).toMatchObject([
      { name: "twice", status: "completed", run: 2, result: "Second answer.", usage: { complete: false } },
      { name: "stopped", status: "interrupted" },
    ])
  })

  test("a branch does not list the children of the session that it copies", async () => {
    const { home } = copyHome("qwen/nested")
    fs.rmSync(join(home, "projects/-demo-project/subagents"), { recursive: true })
    replaceIn(rootFileIn(home), '"parentUuid"', '"forkedFrom":{"sessionId":"other"},"parentUuid"')
    const { rollcall, codes } = await read(home)
    expect([rollcall.list(), codes]).toEqual([[], []])
  })

  test.each([
    ["has a count that is no number", '"promptTokenCount":100', '"promptTokenCount":"100"'],
    ["is of an unknown type", '"type":"assistant"', '"type":"model"'],
    ["is torn", '"usageMetadata":{', ""],
  ])("a reply that %s gives a diagnostic, and usage is then incomplete", async (_what, from, to) => {
    const { home, fileOf } = copyHome("qwen/nested")
    edit(fileOf("good"), (rows) => rows.with(1, rows[1].replace(from, to)))
    const { codes, children } = await read(home)
    expect([codes, children[of("good")].usage]).toMatchObject([
      [expect.stringMatching(/^invalid_(?:frame|json)$/)],
      { inputTokens: 100, complete: false },
    ])
  })

  test("a session that is followed ends its children, though their meta files were read while they ran", async () => {
    const { home } = copyHome("qwen/killed")
    const [rollcall, leave] = [createRollcall(), new AbortController()]
    const following = replayPath(rollcall, home, { adapters, follow: true, signal: leave.signal })
    onTestFinished(async () => void (leave.abort(), await following))
    const statuses = () =>
      rollcall
        .list()
        .map(({ name, status }) => `${name} ${status}`)
        .toSorted()
    await expect.poll(statuses, PATIENTLY).toEqual(["lead running", "leaf running", "quick completed"])
    const later = filesIn(homeOf("qwen/cancel"))
    for (const path of filesIn(home)) {
      const rows = rowsOf(later.find((other) => basename(other) === basename(path)))
      fs.appendFileSync(path, rows.slice(rowsOf(path).length).join(""))
    }
    await expect.poll(statuses, PATIENTLY).toEqual(["lead interrupted", "leaf interrupted", "quick completed"])
  })
})

describe("Gemini CLI", () => {
  test("calls with one prompt are matched with their children in order", async () => {
    const { rollcall } = await read(homeOf("gemini/acp-cancel"))
    expect(rollcall.list().map(({ name, spawnCallId }) => `${name} ${spawnCallId}`)).toEqual([
      "generalist invoke_agent__call_1",
      "generalist invoke_agent__call_2",
    ])
  })

  test("a failure has its reason, and a background shell has no known end", async () => {
    const { rollcall } = await read(homeOf("gemini/headless"))
    expect(rollcall.list().map(({ error }) => error)).toEqual([
      null,
      expect.stringContaining("scripted failure"),
      expect.stringContaining("did not call 'complete_task'"),
    ])
    expect(rollcall.tasks()).toMatchObject([{ ownerId: GOOD, description: "sleep 2", status: "unknown" }])
  })

  test("a call that names no child finds it also when the agent's definition wraps the prompt", async () => {
    const { home, fileOf } = copyHome("gemini/headless")
    replaceIn(rootFileIn(home), /"agentId":"[^"]*",/g, "")
    replaceIn(fileOf(BAD), "[[actor:bad]]", "Your task: [[actor:bad]]")
    expectTruth((await read(home)).rollcall, "gemini/headless")
  })

  test("a child's file that is found after its call is over still gets its end", () => {
    const { adapter, recording } = savedAsWire(gemini, homeOf("gemini/acp-cancel"))
    const rollcall = createRollcall()
    const connection = rollcall.attach(adapter)
    const isOfRoot = ({ savedBy }) => savedBy === recording.at(-1).savedBy
    for (const frame of recording.toSorted((a, b) => Number(isOfRoot(b)) - Number(isOfRoot(a)))) connection.push(frame)
    connection.end()
    expectTruth(rollcall, "gemini/acp-cancel")
  })

  test("a root has a turn for each prompt", async () => {
    const rollcall = createRollcall()
    const turns = []
    rollcall.onTurn((turn) => turns.push(turn))
    await replayPath(rollcall, rootFileIn(homeOf("gemini/acp-cancel")), { adapters })
    expect(new Set(turns.map(({ id }) => id)).size).toBe(2)
    expect(turns.at(-1)).toMatchObject({ status: "completed", result: "Stopped then.", ...spent(2300, 29) })
  })

  test("messages that are saved in a list, as earlier versions do, are read too", async () => {
    const { home } = copyHome("gemini/headless")
    for (const path of filesIn(home)) {
      const [header, ...rows] = rowsOf(path).map((row) => JSON.parse(row))
      const messages = Object.values(byId(rows.filter(({ id }) => id)))
      write(path, `${JSON.stringify(header)}\n${JSON.stringify({ $set: { messages } })}\n`)
    }
    expectTruth((await read(home)).rollcall, "gemini/headless")
  })

  test("a root that is saved as one document gives the same children and times", async () => {
    const { home } = copyHome("gemini/headless")
    const path = rootFileIn(home)
    const before = (await read(home)).children
    const [header, ...rows] = rowsOf(path).map((row) => JSON.parse(row))
    const messages = Object.values(byId(rows.filter(({ id }) => id)))
    fs.rmSync(path)
    const { rollcall, children } = await read(
      write(path.slice(0, -1), JSON.stringify({ ...header, messages }, null, 2)),
    )
    expectTruth(rollcall, "gemini/headless")
    expect(children[BAD].endedAt).toBe(before[BAD].endedAt)
  })

  test("a child's call to spawn is refused in the next message, and is no missing grandchild", async () => {
    const { home, fileOf } = copyHome("gemini/headless")
    edit(fileOf(BAD), (rows) => rows.filter((row) => !row.includes('"status":"success"')))
    replaceIn(fileOf(BAD), '"name":"read_file"', '"name":"invoke_agent"')
    replaceIn(fileOf(BAD), '"output":"Two pears.', '"error":"Unauthorized.')
    const { rollcall, codes } = await read(home)
    expect(codes).toEqual([])
    expect((await rollcall.transcript(BAD)).items.at(-1)).toMatchObject({ kind: "tool_result", isError: true })
  })

  test("thoughts are output, and the tokens of tools are input", async () => {
    const { home, fileOf } = copyHome("gemini/acp-cancel")
    replaceIn(fileOf(FIRST_TWIN), '"thoughts":0,"tool":0,"total":2123', '"thoughts":7,"tool":5,"total":2135')
    const usage = { inputTokens: 2105, outputTokens: 30, reasoningTokens: 7, complete: true }
    expect((await read(home)).children[FIRST_TWIN].usage).toMatchObject(usage)
  })

  test.each([
    ["gemini/headless", 3, ["missing_file", "missing_file", "missing_file"]],
    ["gemini/acp-cancel", 0, ["unlisted_child", "unlisted_child"]],
    ["gemini/killed", 0, ["unlisted_child", "unlisted_child"]],
  ])("the root's file of %s alone tells of each child that it lacks", async (sample, count, expected) => {
    const { home } = copyHome(sample)
    const { rollcall, codes } = await read(write(join(home, "alone.jsonl"), fs.readFileSync(rootFileIn(home))))
    expect([rollcall.list().length, codes]).toEqual([count, expected])
  })

  test("a child's file that is piped in is shown under a root that stands in", async () => {
    const rollcall = createRollcall()
    await replay(rollcall, fs.readFileSync(copyHome("gemini/headless").fileOf(GOOD)), { adapters })
    expect(rollcall.list()).toMatchObject([{ id: GOOD, rootId: `parent-of-${GOOD}`, result: LONG_ANSWER }])
  })
})
