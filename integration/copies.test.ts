// An app may hold both built packages, each with its own copy of the core.

import { readFileSync, rmSync } from "node:fs"
import { createRequire } from "node:module"
import { join } from "node:path"
import { WebSocket } from "ws"
import { afterAll, describe, expect, onTestFinished, test } from "vitest"
import { exampleOf } from "../scripts/examples/extract.ts"
import { compileExamples, linkedProject } from "../scripts/examples/project.ts"

const [FULL, LEAN] = ["agent-rollcall", "agent-rollcall-core"]
const NESTED = "recordings/demo/codex-nested.jsonl"

const project = linkedProject(3)
afterAll(() => rmSync(project, { recursive: true }))
const load = createRequire(join(project, "app.js"))
const summaryOf = (subagents) => subagents.map(({ name, status }) => `${name} ${status}`)

async function runClaude(rollcall) {
  const fake = await load(`${FULL}/testkit`).fakeProvider("recordings/recorded/claude.jsonl")
  const client = await load(`${LEAN}/claude`).spawnClaude(rollcall, { bin: fake.bin })
  onTestFinished(() => client.close().then(fake.close))
  return client
}

describe.each([
  [FULL, LEAN],
  [LEAN, FULL],
])("what %s makes, in the hands of %s", (maker, user) => {
  const [made, used] = [load(maker), load(user)]

  test("an error is an instance of its own class, and of no other", () => {
    const names = Object.keys(made).filter((name) => made[name].prototype instanceof Error)
    expect(names).toContain("UnreadableInput")
    for (const name of names) {
      expect(made[name]).not.toBe(used[name])
      const error = new made[name]("why")
      expect(names.filter((other) => error instanceof used[other])).toEqual([name])
      expect(used.isProviderError(error)).toBe(made.isProviderError(error))
    }
    for (const other of [null, "UnknownId", { _tag: "UnknownId" }]) expect(other instanceof used.UnknownId).toBe(false)
  })

  test("a subclass knows only its own instances", () => {
    class Mine extends made.StopRefused {}
    expect([new Mine() instanceof Mine, new Mine() instanceof used.StopRefused]).toEqual([true, true])
    expect([new made.StopRefused() instanceof Mine, new used.StopRefused() instanceof Mine]).toEqual([false, false])
  })

  // A replay tells its connection more than the public methods can.
  test("a connection hears from a replay what its public methods cannot tell it", async () => {
    const row = (type, payload) => JSON.stringify({ timestamp: "2026-01-01T00:00:00.000Z", type, payload })
    const session = [
      row("session_meta", { id: "root", cwd: "/", source: "cli", history_mode: "paginated" }),
      row("response_item", { type: "function_call", name: "spawn_agent", arguments: "{}", call_id: "c1" }),
      row("response_item", { type: "function_call_output", call_id: "c1", output: "Started /root/counter." }),
    ].join("\n")
    const rollcall = made.createRollcall()
    const codes = []
    rollcall.onDiagnostic(({ code }) => codes.push(code))
    await used.replay(rollcall, session, { adapters: [load(`${user}/codex`).codex], keepOpen: true })
    expect(codes).toEqual(["unlisted_child"])
  })

  test("a Rollcall and an adapter serve replayPath", async () => {
    const rollcall = made.createRollcall()
    await used.replayPath(rollcall, NESTED, { adapters: [load(`${maker}/codex`).codex] })
    expect(summaryOf(rollcall.list())).toEqual(["alpha completed", "deep completed"])
  })

  test("a wrapped query's messages have their tags", async () => {
    const message = { type: "system", subtype: "init", session_id: "s1" }
    const query = (async function* () {
      yield message
    })()
    await load(`${maker}/claude`).wrapQuery(made.createRollcall(), query).next()
    expect(load(`${user}/claude`).tagOf(message)).toMatchObject({ owner: "root", rootId: "s1" })
  })

  test("each type is assignable to its twin", async () => {
    const subpaths = Object.keys(load(`${LEAN}/package.json`).exports).filter((key) => !key.endsWith(".json"))
    // A module's type holds each class and function, and so each type that they take or give.
    const lines = subpaths.map((key, index) => {
      const [from, to] = [maker, user].map((name) => `typeof import("${name}${key.slice(1)}")`)
      return `export const twin${index} = (given: ${from}): ${to} => given`
    })
    expect(lines.length).toBeGreaterThan(0)
    await compileExamples(project, [exampleOf("twins", lines.join("\n"))], { skipLibCheck: true })
  })
})

describe("the lean package with what only the full one has", () => {
  const { createRollcall, replay } = load(LEAN)
  const { codex } = load(`${LEAN}/codex`)

  test("its live client runs on a durable Rollcall", async () => {
    const { openReader, openRollcall } = load(`${FULL}/store-sql`)
    const db = join(project, "live.db")
    const rollcall = await openRollcall({ db })
    const client = await runClaude(rollcall)
    const thread = await client.start({ cwd: "." })
    await thread.send("[[actor:root]] Go.")
    await thread.settled()
    await client.close()
    await rollcall.close()
    const reader = await openReader({ db })
    onTestFinished(() => reader.close())
    expect(summaryOf((await reader.view()).subagents)).toEqual(["alpha completed", "deep completed"])
  })

  test("its replay into a store stores a file once", async () => {
    const rollcall = await load(`${FULL}/store-sql`).openRollcall({ db: join(project, "replayed.db") })
    const started = []
    rollcall.subscribe(({ type, subagent }) => type === "started" && started.push(subagent.name))
    for (let time = 0; time < 2; time++) await load(LEAN).replayPath(rollcall, NESTED, { adapters: [codex] })
    await rollcall.close()
    expect(started).toEqual(["alpha", "deep"])
  })

  test("delegation runs a child on its Rollcall and its client", async () => {
    const { createDelegation, threadRunner } = load(`${FULL}/delegation`)
    const rollcall = createRollcall()
    const runner = threadRunner({ open: () => runClaude(rollcall), reportsUsd: false, threadOptions: { cwd: "." } })
    const delegation = createDelegation(rollcall, { runners: { codex: runner }, default: { provider: "codex" } })
    await delegation.spawn({ parentId: "chat", name: "helper", instructions: "[[actor:root]] Go." }).ended
    await delegation.close()
    expect(summaryOf(rollcall.list())).toEqual(["helper completed", "alpha completed", "deep completed"])
  })

  test("the feed serves its Rollcall, and passes its refusal on", async () => {
    const rollcall = createRollcall()
    await replay(rollcall, readFileSync(NESTED), { adapters: [codex] })
    const server = await load(`${FULL}/feed`).serveFeed(rollcall, { canStop: true })
    const client = load(`${FULL}/feed/client`).connectFeed(server.url, { WebSocket })
    onTestFinished(() => (client.close(), server.close()))
    await new Promise((resolve) => client.subscribe(() => client.getState().status === "live" && resolve()))
    expect(client.getState().subagents).toEqual(rollcall.list())
    await expect(client.stop("nobody")).rejects.toThrow('No root or subagent has the id "nobody"')
  })

  test("the test kit plays a recording through its adapter", () => {
    const { play, stepThrough } = load(`${FULL}/testkit`)
    const [lean, full] = [LEAN, FULL].map((name) => play(load(`${name}/codex`).codex, NESTED))
    expect(lean.events).toEqual(full.events)
    stepThrough(codex, NESTED).until("deep", "running").expect("alpha", { status: "running" })
  })
})
