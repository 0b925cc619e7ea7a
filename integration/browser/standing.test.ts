// What the rows and the header say of how things stand: ends, gone hosts, earlier failures, silence, and what is not known.

import { manualClock } from "@agent-rollcall/core"
import { recordPage } from "@agent-rollcall/feed"
import { openReader, openRollcall } from "@agent-rollcall/store-sql"
import { expect, it, onTestFinished } from "vitest"
import { expectChildren, expectConnection, expectTexts, open, row, saved, serve } from "./support/page.ts"
import { temporaryFile, useBrowser } from "./support/page.ts"
import { createStage } from "./support/stage.ts"

useBrowser()

const START = 1_700_000_000_000
const run = (id, key) => ({ type: "run", id, run: { key, sorts: true } })
const expectFlags = (page, name) => expectTexts(row(page, name).locator(".flag"))

it("shows a root from before its first child until the run has ended", async () => {
  const stage = createStage()
  const server = await serve(stage)
  stage.signal({ type: "describe", id: "root", prompt: "Tidy up." }, run("root", "1"))
  const page = await open(server.url)
  const expectRoot = () => expectTexts(page.locator(".root").locator(".title, .status"))
  await expectRoot().toEqual(["Tidy up.", "working"])
  await page.getByText("No subagents yet").waitFor()

  stage.signal({ type: "describe", id: "root", hidesChildren: true })
  await page.getByText("there may be some that this agent does not report").waitFor()
  expect(await page.locator("#page").textContent()).not.toMatch(/no subagents/i)

  stage.spawn("alpha")
  await expectTexts(page.locator(".totals b").first()).toEqual(["≥1 subagent"])
  await expectConnection(page).toBe("Live")
  await stage.rollcall.stop("root")
  await expectRoot().toEqual(["Tidy up.", "interrupted"])
  await expectConnection(page).toBe("All ended")

  const retried = page.waitForEvent("websocket")
  await server.close()
  await retried
  await expectConnection(page).toBe("Ended")
  expect(await page.getByRole("alert").textContent()).toMatch(/^The run has ended/)
})

it("stops the time of a root whose host is gone, while another's goes on", async () => {
  const db = temporaryFile("tree.db")
  const host = async (rootId, id) => {
    const rollcall = await openRollcall({ db })
    const adapter = { name: "staged", detect: () => false, open: () => ({ translate: () => ({ signals: [] }) }) }
    const child = { type: "register", id, parentId: rootId, name: id }
    rollcall.attach(adapter).signal([{ type: "root", id: rootId }, run(rootId, "1"), child, run(id, "1")])
    onTestFinished(() => rollcall.close())
    return rollcall
  }
  const alive = await host("alive", "tended")
  await (await host("dead", "orphan")).close({ keepOpen: true })
  const reader = await openReader({ db })
  onTestFinished(reader.close)
  const page = await open((await serve({ rollcall: reader })).url)
  await expectTexts(page.locator(".tree .status")).toEqual(["working", "running", "host gone", "host gone"])

  const times = () => page.locator(".tree .time").allTextContents()
  const before = await times()
  await page.clock.setFixedTime(Date.now() + 3_630_000)
  await expect.poll(times).toEqual(["1h00m", "1h00m", ...before.slice(2)])
  expect(await row(page, "orphan").locator(".bar").getAttribute("class")).toBe("bar gone inferred")
  await expectFlags(page, "orphan").toEqual([])
  await page.getByRole("button", { name: "running 1" }).click()
  await expectChildren(page).toEqual(["tended running"])

  await alive.close({ keepOpen: true })
  await expectConnection(page).toBe("Host gone")
  await page.getByRole("button", { name: "running 0" }).click()
  await expectTexts(page.locator(".chips button")).toEqual(["● running 0", "◌ host gone 2"])
  await page.getByRole("searchbox").focus()
  await expectTexts(page.locator(".chips button")).toEqual(["◌ host gone 2"])
})

it("marks silence, the guard's trips and background work, each only while it holds", async () => {
  const stage = createStage({ clock: manualClock(START), guard: { tokensPerChild: 100, tokensPerRoot: 100 } })
  const { url } = await serve(stage)
  for (const id of ["parent", "asker"]) stage.spawn(id)
  stage.spawn("worker", "parent")
  const tokens = { inputTokens: 500, cachedInputTokens: 0, outputTokens: 0 }
  stage.signal(
    { type: "call", id: "worker", messageId: "m", tokens, exact: true },
    { type: "task", id: "worker", taskId: "t", status: "running", kind: "shell" },
    { type: "wait", id: "asker", requestId: "r", reason: "approval" },
  )
  const page = await open(url)
  await page.clock.setFixedTime(START + 29_000)
  await expectFlags(page, "worker").toEqual(["over token cap", "1 in background"])
  await expectTexts(page.locator(".root .flag")).toEqual(["over token cap", "1 in background"])
  await page.clock.setFixedTime(START + 95_000)
  stage.signal({ type: "task", id: "worker", taskId: "t", status: "completed" })
  await expectTexts(page.locator(".child .flag")).toEqual(["over token cap", "quiet 1m35s"])
  await expectFlags(page, "worker").toHaveLength(2)
})

it.each(["live", "saved"])("finds an earlier run's failure, and words in a transcript, in a %s page", async (kind) => {
  const stage = createStage({ transcripts: true })
  const recorder = recordPage(stage.rollcall)
  const server = await serve(stage, { transcripts: true })
  for (const id of ["retried", "talker"]) stage.spawn(id)
  stage.fail("retried", "Out of disk.")
  stage.signal(run("retried", "2"))
  stage.show("talker", { kind: "text", id: "t", role: "assistant", text: "The culprit is a semaphore." })
  for (const id of ["retried", "talker"]) stage.complete(id)
  const page = await open(kind === "live" ? server.url : saved(recorder.html()))

  await expectFlags(page, "retried").toEqual(["run 1 failed"])
  await page.getByRole("button", { name: "failed 1 (1 in an earlier run)" }).click()
  await expectTexts(page.locator(".child .gist")).toEqual(["Out of disk."])
  await page.getByRole("button", { name: "failed 1" }).click()
  await page.getByRole("searchbox").fill("talker SEMAPHORE")
  await expectTexts(page.locator(".child").locator(".name, .flag")).toEqual(["talker", "in transcript"])
  await page.getByRole("searchbox").fill("disk")
  await expectTexts(page.locator(".child").locator(".name, .gist")).toEqual(["retried", "Out of disk."])
})

it("says when transcripts could not be searched, and when a file is filtered", async () => {
  const stage = createStage()
  const recorder = recordPage(stage.rollcall)
  stage.spawn("alpha")
  const page = await open((await serve(stage, { items: false })).url)
  await page.getByRole("searchbox").fill("semaphore")
  await expectTexts(page.locator(".searched")).toEqual(["Not every transcript could be searched in full."])

  const file = await open(saved(recorder.html({ include: () => false, filteredBy: "status" })))
  await expectTexts(file.locator(".remarks")).toEqual([
    expect.stringMatching(/^Filtered by status.*Secrets are masked/),
  ])
  await file.getByText("No subagent passed this file's filter.").waitFor()
})
