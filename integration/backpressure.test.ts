import { setTimeout as sleep } from "node:timers/promises"
import { wrapQuery } from "@agent-rollcall/claude-adapter"
import { codex } from "@agent-rollcall/codex-adapter"
import { manualClock } from "@agent-rollcall/core"
import { connectOpenCode } from "@agent-rollcall/opencode-adapter"
import { openRollcall } from "@agent-rollcall/store-sql"
import Libsql from "libsql"
import { describe, expect, onTestFinished, test } from "vitest"
import { fakeCodex, finished } from "../packages/codex-adapter/test/fake-codex.ts"
import { claudeFrames, CLIENTS, openCodeRun, openCodeServer, tempFile } from "./support/clients.ts"
import "../packages/store-sql/test/quick-sqlite.ts"

const PATIENCE = { timeout: 30_000 }
// The store fails at 100 events, which is less than one read from a socket or a pipe brings.
const limits = { uncommitted: 10 }
const play = { children: Array.from({ length: 200 }, (_, index) => `child-${index}`), ends: true }

async function openStore() {
  const db = tempFile("store.db")
  const clock = manualClock(Date.now())
  const rollcall = await openRollcall({ db, limits, clock })
  const other = new Libsql(db, { timeout: 10_000 })
  const completed = new Set<string>()
  rollcall.subscribe(({ subagent }) => subagent.status === "completed" && completed.add(subagent.id))
  onTestFinished(async () => {
    other.close()
    await rollcall.close().catch(() => {})
  })

  /** Resolves with the way to unlock the database, once `work` has filled the store and has had time to overfill it. */
  async function fillWhileLocked(work: () => void) {
    other.exec("BEGIN IMMEDIATE")
    work()
    await expect.poll(rollcall.isFull, PATIENCE).toBe(true)
    await sleep(200)
    return () => other.exec("ROLLBACK")
  }

  async function expectAllStored() {
    await rollcall.flush()
    expect(completed).toEqual(new Set(play.children))
  }
  return { rollcall, clock, fillWhileLocked, expectAllStored }
}

describe.each(Object.entries(CLIENTS))("%s", (name, open) => {
  async function start(rollcall, given = play) {
    const client = await open(rollcall, given)
    onTestFinished(client.close)
    return { client, thread: await (name === "spawnClaude" ? client.resume("root") : client.start()) }
  }

  test("waits for a locked database, and takes that for neither silence nor a late answer", async () => {
    const { rollcall, clock, fillWhileLocked, expectAllStored } = await openStore()
    const { thread } = await start(rollcall)
    let turn
    const unlock = await fillWhileLocked(() => (turn = thread.send("Go.")))
    clock.advance(100_000)
    unlock()
    expect(await turn).toMatchObject({ status: "completed", cause: "reported" })
    await expectAllStored()
  })

  test("closes while it waits", async () => {
    const { rollcall, clock, fillWhileLocked } = await openStore()
    const { client, thread } = await start(rollcall, { children: play.children.slice(0, 20), ends: true })
    const unlock = await fillWhileLocked(() => thread.send("Go.").catch(() => {}))
    const ticking = setInterval(() => clock.advance(100), 10)
    await thread.close()
    await client.close().finally(() => clearInterval(ticking))
    unlock()
    await rollcall.flush()
    expect(rollcall.isSettled(thread.id)).toBe(true)
  })
})

test("wrapQuery gives the next message only when the store has room for it", async () => {
  const { rollcall, fillWhileLocked, expectAllStored } = await openStore()
  const frames = claudeFrames(play)
  async function* messages() {
    yield* frames
  }
  const query = wrapQuery(rollcall, messages())
  const seen = [(await query.next()).value]
  await rollcall.flush()
  let loop
  const read = async () => {
    for await (const message of query) seen.push(message)
  }
  const unlock = await fillWhileLocked(() => (loop = read()))
  unlock()
  await loop
  expect(seen).toEqual(frames)
  await expectAllStored()
})

describe("catching up on more than the store holds", () => {
  test("Codex", async () => {
    const { rollcall, expectAllStored } = await openStore()
    const children = play.children.map((id) => [id, finished(id, "root", "notLoaded")])
    const { answer } = fakeCodex({ root: finished("root", null), ...Object.fromEntries(children) })
    const connection = rollcall.attach(codex, { request: async (method, params) => answer(method, params) })
    connection.signal([{ type: "active", id: connection.declareRoot("root") }])
    const settled = rollcall.settled("root")
    await connection.catchUp()
    expect(await settled).toHaveLength(play.children.length)
    await expectAllStored()
  })

  test("OpenCode's history", async () => {
    const { rollcall, expectAllStored } = await openStore()
    const server = await openCodeServer(play, (path) => {
      const [, , id, list] = path.split("/")
      if (list === "message") return openCodeRun(id).map((info) => ({ info }))
      if (list === "children") return id === "root" ? play.children.map((child) => ({ id: child, parentID: id })) : []
      return id === "status" ? {} : undefined
    })
    const client = await connectOpenCode(rollcall, server)
    onTestFinished(client.close)
    await client.resume("root")
    await expectAllStored()
  })

  test("the events that OpenCode sent meanwhile", async () => {
    const { rollcall, expectAllStored } = await openStore()
    const server = await openCodeServer(play, async (path, playTurn) => {
      if (path === "/permission") await sleep(200, playTurn())
      return path === "/session/root" ? undefined : []
    })
    const client = await connectOpenCode(rollcall, server)
    onTestFinished(client.close)
    await client.resume("root")
    await expect.poll(() => rollcall.get(play.children.at(-1))?.status, PATIENCE).toBe("completed")
    await expectAllStored()
  })
})
