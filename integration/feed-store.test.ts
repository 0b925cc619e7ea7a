import { serveFeed } from "@agent-rollcall/feed"
import { openReader, openRollcall } from "@agent-rollcall/store-sql"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { live, mounted, tree, until } from "../packages/feed/test/feed-harness.ts"
import "../packages/store-sql/test/quick-sqlite.ts"

async function stored() {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-feed-"))
  const db = join(folder, "tree.db")
  const rollcall = await openRollcall({ db })
  const reader = await openReader({ db })
  onTestFinished(async () => {
    await Promise.all([reader.close(), rollcall.close()])
    rmSync(folder, { recursive: true })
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
