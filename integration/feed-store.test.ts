import { serveFeed } from "@agent-rollcall/feed"
import { openReader, openRollcall } from "@agent-rollcall/store-sql"
import { mkdtempSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { live, mounted, tree, until, watching } from "../packages/feed/test/feed-harness.ts"
import { removeDatabases } from "../checks/systems.ts"
import "../packages/store-sql/test/quick-sqlite.ts"

async function stored(options = {}) {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-feed-"))
  const db = join(folder, "tree.db")
  const rollcall = await openRollcall({ db, ...options })
  const reader = await openReader({ db })
  onTestFinished(async () => {
    await Promise.all([reader.close(), rollcall.close()])
    removeDatabases(folder)
  })
  /** Each step is committed by itself. */
  async function steps(...actions) {
    for (const action of actions) await (action(), rollcall.flush())
  }
  return { ...tree(rollcall), db, reader, steps }
}

it("reads earlier runs and waits from the log, and then follows it", async () => {
  const { reader, steps, spawn, wait, end, run } = await stored()
  await steps(
    () => spawn("a"),
    () => wait("a"),
    () => end("a"),
    () => run("a", "t2"),
  )
  const own = await live((await mounted(reader)).url)
  expect(own.runs("a")).toMatchObject([{ status: "completed", waits: [{ reason: "approval" }] }, { to: null }])
  expect(own.getState().canStop).toBe(false)
  spawn("b")
  await until(() => own.getState().subagents[1]?.status === "running")
  const { seq, subagents } = await reader.view()
  const can = { stop: false, send: false }
  expect(own.getState()).toMatchObject({ seq, subagents: subagents.map((subagent) => ({ ...subagent, can })) })
})

it("shows what a durable Rollcall stored before a restart", async () => {
  const { rollcall, db, steps, spawn } = await stored()
  await steps(() => spawn("a"))
  await rollcall.close()
  const restarted = await openRollcall({ db })
  onTestFinished(() => restarted.close())
  expect((await live((await mounted(restarted)).url)).ids()).toEqual(["a"])
  expect((await live((await mounted({ ...restarted, store: undefined })).url)).ids()).toEqual([])
})

it("has a durable Rollcall's Stop and items, with or without its store", async () => {
  const { rollcall, steps, spawn, say } = await stored()
  for (const [id, source] of [
    ["a", { ...rollcall, store: undefined }],
    ["b", rollcall],
  ]) {
    const own = await live((await mounted(source, { items: true })).url)
    await steps(
      () => spawn(id),
      () => say(id, "Hello"),
    )
    await until(() => own.ids().includes(id))
    expect((await own.items(id)).items).toHaveLength(1)
    expect((await own.stop(id)).confirmed).toEqual([id])
    await until(() => own.getState().subagents.at(-1).status === "interrupted")
  }
})

it("forgets a pruned root, and no other", async () => {
  const { rollcall, reader, steps, spawn, end } = await stored()
  await steps(
    () => spawn("a", "old"),
    () => end("a"),
    () => spawn("b"),
  )
  const own = await live((await mounted(reader, { limits: { pruneCheckMs: 20 } })).url)
  expect(own.ids()).toEqual(["a", "b"])
  rollcall.forget("old")
  await until(async () => (await rollcall.store.prune({ olderThanMs: 0 })).includes("old"))
  await until(() => own.ids().length === 1)
  expect([own.ids(), own.count("snapshot")]).toEqual([["b"], 1])
})

it("is not live while the store is away, and is again once it is back", async () => {
  const { reader, steps, spawn } = await stored()
  let isAway = false
  const view = () => (isAway ? Promise.reject(new Error("No route.")) : reader.view())
  const { url, errors } = await mounted({ ...reader, view }, { limits: { pruneCheckMs: 20 } })
  const own = await live(url)
  isAway = true
  await own.is("reconnecting")
  await steps(() => spawn("a"))
  isAway = false
  await own.is("live")
  expect([own.ids(), errors[0]]).toEqual([["a"], "The feed cannot read its store. No route."])
})

it("does not start on a store that it cannot read", async () => {
  const { reader } = await stored()
  await reader.close()
  await expect(serveFeed(reader)).rejects.toMatchObject({ _tag: "SourceFailed" })
})

const PANEL = { transcripts: true, authorize: () => ({ roots: ["root"], canStop: true, canSend: true }) }

it("has roots, tasks and transcripts after a restart, over a Rollcall and over a reader", async () => {
  const { rollcall, reader, db, steps, spawn, say, task, end, sent } = await stored({ transcripts: true })
  const first = await live((await mounted(rollcall, PANEL)).url, { overview: true })
  await steps(
    () => spawn("a", "root", { takesInput: true }),
    () => spawn("b", "secret"),
    () => ["a", "b"].forEach((id) => (task(id, `${id}-shell`), say(id, `Words of ${id}`))),
  )
  await until(() => first.ids().length === 1)
  await first.send("a", "Go on.")
  expect([sent, await first.stop("a-shell")]).toEqual([[["a", "Go on."]], { confirmed: ["a-shell"], unconfirmed: [] }])
  await steps(() => end("a"))
  const page = await first.transcript("a")
  expect(page).toMatchObject({ items: [{ text: "Words of a" }], complete: true })
  await rollcall.close()

  const restarted = await openRollcall({ db })
  onTestFinished(() => restarted.close())
  for (const source of [restarted, reader]) {
    const own = await live((await mounted(source, PANEL)).url, { overview: true })
    expect(own.getState()).toMatchObject({
      canSend: source === restarted,
      subagents: [{ id: "a", can: { stop: false, send: false } }],
      roots: [{ id: "root", state: "idle", subagentCount: 1 }],
      tasks: [{ id: "a-shell", status: "interrupted", stoppedBy: "app" }],
    })
    expect(await own.transcript("a")).toEqual(page)
    await expect(own.transcript("b")).rejects.toMatchObject({ name: "UnknownId" })
    await expect(own.transcript("a", { after: "elsewhere" })).rejects.toMatchObject({ name: "InvalidCursor" })
    await expect(own.send("a", "Again.")).rejects.toMatchObject({ name: "SendRefused" })
    expect(JSON.stringify(own.heard)).not.toContain("secret")
  }
})

it("follows over a reader what the log does not tell: tasks, a transcript and a deleted root", async () => {
  const { rollcall, reader, steps, spawn, say, task, end } = await stored({ transcripts: true })
  await steps(
    () => spawn("a"),
    () => say("a", "one"),
  )
  const own = await live((await mounted(reader, { ...PANEL, limits: { pruneCheckMs: 20 } })).url, { overview: true })
  const a = watching(own, "a")
  await a.current()
  await steps(
    () => task("root", "shell"),
    () => say("a", "two"),
  )
  await until(() => own.getState().tasks.length === 1 && a.texts().length === 2)
  await steps(
    () => task("root", "shell", "completed"),
    () => end("a"),
  )
  await until(() => a.now().complete && own.getState().roots[0].state === "idle")
  expect(a.texts()).toEqual(["one", "two"])
  await rollcall.store.delete("root")
  await until(() => own.getState().roots.length + own.ids().length === 0)
  expect([own.getState().tasks, a.texts()]).toEqual([[], []])
})

it("drops the children of a root that its own host deletes, with no search, and keeps those of a forgotten one", async () => {
  const { rollcall, steps, spawn, end } = await stored()
  await steps(
    () => spawn("a"),
    () => end("a"),
  )
  const { url } = await mounted(rollcall, { limits: { pruneCheckMs: 3_600_000 } })
  const own = await live(url)
  expect(rollcall.forget("root")).toBe(true)
  await rollcall.store.view("root")
  expect((await live(url)).ids()).toEqual(["a"])
  await rollcall.store.setAppData("root", "loaded again")
  await rollcall.store.delete("root")
  await until(() => own.ids().length === 0)
  expect((await live(url)).ids()).toEqual([])
})

it("is not live while a reader's roots cannot be read", async () => {
  const { reader, steps, spawn } = await stored()
  let isAway = false
  const root = (id) => (isAway ? Promise.reject(new Error("No route.")) : reader.root(id))
  const queryRoots = (options) => (isAway ? Promise.reject(new Error("No route.")) : reader.queryRoots(options))
  const { url, errors } = await mounted({ ...reader, root, queryRoots })
  const own = await live(url, { overview: true })
  isAway = true
  await steps(() => spawn("a"))
  await own.is("reconnecting")
  isAway = false
  await own.is("live")
  expect([own.getState().roots.length, errors[0]]).toEqual([1, "The feed cannot read its roots. No route."])
})
