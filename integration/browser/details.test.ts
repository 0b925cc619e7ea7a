import { readFileSync } from "node:fs"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { recordPage } from "@agent-rollcall/feed"
import { pi } from "@agent-rollcall/pi-adapter"
import { expect, it } from "vitest"
import { details, expectChildren, expectDetails, open, row, saved, serve, useBrowser } from "./support/page.ts"
import { createStage } from "./support/stage.ts"

useBrowser()

const button = (page, name) => details(page).getByRole("button", { name, exact: true })
const selectRoot = (page) => page.getByRole("treeitem").first().click()
const run = (id, number) => ({ type: "run", id, run: { key: String(2000 + number), sorts: true } })
const call = (id, inputTokens, more = {}) => ({
  type: "call",
  id,
  messageId: `${id} ${inputTokens}`,
  tokens: { inputTokens, cachedInputTokens: 0, outputTokens: 0 },
  exact: true,
  ...more,
})
const shell = (id, taskId, status = "running") => ({
  type: "task",
  id,
  taskId,
  status,
  kind: "shell",
  description: taskId,
})

it("shows each run's own end, live and in a saved page, and counts those that it leaves out", async () => {
  const clock = manualClock(1_000_000)
  const stage = createStage({ clock })
  const recorder = recordPage(stage.rollcall)
  const { url } = await serve(stage)
  stage.spawn("twice")
  stage.fail("twice", "Out of disk.")
  stage.signal(run("twice", 2))
  stage.complete("twice", "First answer.")
  stage.signal(run("twice", 3))
  await stage.rollcall.stop("twice")
  stage.spawn("often")
  for (let number = 2; number <= 130; number++) {
    clock.advance(100)
    stage.complete("often")
    clock.advance(5000)
    stage.signal(run("often", number))
  }
  for (let number = 0; number < 103; number++) {
    const request = { id: "often", requestId: `r${number}` }
    stage.signal({ type: "wait", reason: "input", ...request })
    stage.signal({ type: "unwait", ...request })
  }
  clock.advance(100)
  stage.complete("often")

  for (const address of [url, saved(recorder.html())]) {
    const page = await open(address)
    await row(page, "twice").click()
    await expect
      .poll(() => details(page).locator(".runs > li").allTextContents())
      .toEqual([
        expect.stringMatching(/failed.*It ended with an error\.Out of disk\.$/),
        expect.stringMatching(/completed.*It finished its work\.First answer\.$/),
        expect.stringMatching(/interrupted.*It was stopped on request\.$/),
      ])
    await expectDetails(page).toContain("Run 1 failed: Out of disk.")
    await row(page, "often").click()
    await expectDetails(page).toMatch(/Not shown: 30 earlier runs.*Run 31 .*Not shown: 3 earlier waits.*Time13\.0s/)
  }
})

it("tells of a root, asks before it stops it, and has no Stop once nothing works", async () => {
  const stage = createStage({ prices: { small: { input: 1, output: 1 } } })
  stage.signal({ type: "describe", id: "root", title: "Tidy the parser", cwd: "/srv/parser" }, run("root", 1))
  stage.signal(call("root", 2_000_000, { model: "small" }))
  stage.spawn("alpha", "root", { model: "small" })
  stage.spawn("deep", "alpha", { model: "small" })
  stage.spawn("done", "root", { model: "small" })
  stage.signal(call("alpha", 500_000), call("done", 1_000_000, { costUsd: 1.25 }))
  stage.complete("done")
  const { url } = await serve(stage, { canStop: true })
  const page = await open(url)

  await row(page, "alpha").click()
  await expectDetails(page).toContain("≥~$0.5000, estimated from tokens")
  await row(page, "done").click()
  await expectDetails(page).toContain("$1.25, as reported")
  await selectRoot(page)
  await expectDetails(page).toMatch(
    /Tidy the parser.*It is at work.*In all≥3\.5M.*itself≥2\.0M tokens · ≥~\$2\.00.*\/srv\/parser/,
  )

  await button(page, "Stop this root").press("Enter")
  expect(await page.getByRole("alertdialog").textContent()).toContain("Stop this root and 2 subagents?")
  await page.keyboard.press("Enter")
  await page.getByRole("alertdialog").waitFor({ state: "detached" })
  expect(await page.locator(":focus").textContent()).toContain("Stop this root")
  expect(stage.rollcall.root("root").openCount).toBe(2)

  await button(page, "Stop this root").click()
  await button(page, "Yes, stop").click()
  await expectDetails(page).toMatch(
    /It is idle.*Last turn: . interrupted It was stopped on request.*Stopped the root and 2 subagents/,
  )
  expect(await button(page, "Stop this root").count()).toBe(0)

  const later = await open(url)
  await selectRoot(later)
  await expectDetails(later).toContain("It is idle")
  expect(await button(later, "Stop this root").count()).toBe(0)
})

it("asks an unconfirmed child again, and says that it may be at work only while its agent is there", async () => {
  const asked = []
  const stop = async ({ id }) => {
    if (asked.push(id) === 2) stage.signal({ type: "report", id, status: "interrupted" })
  }
  const stage = createStage({ limits: { stopOneMs: 100 } }, { stop })
  stage.spawn("slow")
  stage.spawn("deaf")
  const page = await open((await serve(stage, { canStop: true })).url)

  await row(page, "slow").click()
  await button(page, "Stop").click()
  await expectDetails(page).toContain("did not confirm in time. It may still be at work.")
  await button(page, "Ask again to stop").click()
  await expectDetails(page).toMatch(/It was stopped on request.*Stopped 1 subagent/)
  expect(asked).toEqual(["slow", "slow"])

  await row(page, "deaf").click()
  await button(page, "Stop").click()
  await expectDetails(page).toContain("may still be at work")
  stage.connection.end("process_exited")
  await expectDetails(page).not.toContain("may still be at work")
  expect(await button(page, "Ask again to stop").count()).toBe(0)
})

it("stops one background shell, and offers no Stop that the agent would refuse", async () => {
  const stopTask = async ({ id }) => stage.signal(shell("alpha", id, "interrupted"))
  const stage = createStage({}, { stopTask })
  stage.spawn("alpha")
  stage.spawn("fixed", "root", { takesStop: false })
  stage.signal(shell("alpha", "npm run dev"), shell("alpha", "tail -f log"))
  const page = await open((await serve(stage, { canStop: true })).url)

  await row(page, "alpha").click()
  await button(page, "Stop npm run dev").click()
  await expectDetails(page).toMatch(
    /npm run dev. interrupted.*stopped on request.*Stopped 1 background task.*tail -f log. running/,
  )
  await expectChildren(page).toEqual(["alpha running", "fixed running"])
  await selectRoot(page)
  await expectDetails(page).toMatch(/tail -f log. running It is a background shell of alpha/)
  await button(page, "Stop this root").click()
  await expectDetails(page).toContain("Stop this root, 2 subagents and 1 background task?")
  await row(page, "fixed").click()
  await expectDetails(page).toMatch(/fixed. running/)
  expect(await button(page, "Stop").count()).toBe(0)
})

it("shows a silence, and the guard's trips", async () => {
  const clock = manualClock(Date.now() - 120_000)
  const stage = createStage({ clock, guard: { tokensPerChild: 1000, action: "stop" } })
  const page = await open((await serve(stage)).url)
  stage.spawn("quiet")
  stage.spawn("greedy")
  stage.signal(call("greedy", 1500))
  await row(page, "quiet").click()
  await expectDetails(page).toMatch(/It has been silent for 2m\d\ds/)
  await row(page, "greedy").click()
  const trip = "greedy spent 1,500 tokens, and the limit is 1,000. It was asked to stop."
  await expectDetails(page).toContain(trip)
  await expectDetails(page).toContain("It was stopped because a limit was passed.")
  await selectRoot(page)
  await expectDetails(page).toContain(trip)
})

it("says that a child's host is gone, and what to do", async () => {
  const stage = createStage({ clock: manualClock(1_000_000) })
  stage.spawn("alpha")
  const store = {
    view: async () => ({ seq: 2, subagents: stage.rollcall.list() }),
    async *log() {},
    follow: () => ({ [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) }),
    hostless: async () => [{ rootId: "root", lastSeenAt: 1_004_000 }],
  }
  const page = await open((await serve({ rollcall: store })).url)
  await row(page, "alpha").click()
  await expectDetails(page).toMatch(/Its host is gone.*rollcall recover --db.*Run 1 host gone 4\.0s.*Time4\.0s/)
  expect(await details(page).textContent()).not.toMatch(/running|silent|still at work/)
  await selectRoot(page)
  await expectDetails(page).toContain("1 subagenthost gone1")
})

it("does not say that nothing works where some may be out of sight", async () => {
  const rollcall = createRollcall()
  const connection = rollcall.attach(pi)
  const recording = readFileSync(new URL("../../recordings/pi/sigkill.jsonl", import.meta.url), "utf8")
  for (const frame of recording.trim().split("\n")) connection.push(frame)
  connection.end("process_exited")
  const page = await open((await serve({ rollcall })).url)
  await page.locator(".child").first().click()
  await expectDetails(page).toContain("process exited before it had finished. Pi's subagents outlive it")

  const stage = createStage()
  stage.spawn("alpha")
  stage.complete("alpha")
  const roots = () => stage.rollcall.roots().map((root) => ({ ...root, mayHaveUnseenChildren: true }))
  const other = await open((await serve({ rollcall: { ...stage.rollcall, roots } })).url)
  await selectRoot(other)
  await expectDetails(other).toContain("There may be subagents that the agent has not reported.")
  expect(await details(other).textContent()).not.toContain("It is idle")
})
