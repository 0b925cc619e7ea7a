import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { writeFileSync } from "node:fs"
import { createInterface } from "node:readline"
import { fileURLToPath, pathToFileURL } from "node:url"
import { codexV2 } from "@agent-rollcall/codex-adapter/testing"
import { formatDuration } from "@agent-rollcall/feed/internal/display"
import { scenario } from "@agent-rollcall/testkit"
import { expect, it, onTestFinished } from "vitest"
import { expectChildren, expectConnection, expectDetails, expectFocused } from "./support/page.ts"
import { open, row, temporaryFile, useBrowser } from "./support/page.ts"

useBrowser()

const pathOf = (fromRoot) => fileURLToPath(new URL(`../../${fromRoot}`, import.meta.url))
const BIN = pathOf("dist/bin/rollcall.js")
const rollcall = (...args) => execFileSync(process.execPath, [BIN, ...args], { stdio: "pipe" })

async function startServe(...args) {
  const env = { ...process.env, ROLLCALL_TOKEN: "a-token-that-outlives-the-server" }
  const child = spawn(process.execPath, [BIN, "serve", ...args], { env, stdio: ["ignore", "pipe", "inherit"] })
  const exited = once(child, "exit")
  const kill = () => (child.kill("SIGKILL"), exited)
  onTestFinished(kill)
  for await (const url of createInterface(child.stdout)) return { url, kill }
  throw new Error("rollcall serve printed no URL.")
}

it("survives a restart of rollcall serve --db, with what happened in between", async () => {
  const db = temporaryFile("tree.db")
  rollcall("replay", pathOf("recordings/demo/codex-nested.jsonl"), "--db", db)
  const first = await startServe("--db", db)
  const page = await open(first.url)
  await expectChildren(page).toEqual(["alpha completed", "deep completed"])
  await row(page, "deep").click()

  await first.kill()
  await expectConnection(page).toBe("Reconnecting")
  rollcall("replay", pathOf("recordings/demo/codex-end-before-registration.jsonl"), "--db", db)
  await startServe("--db", db, "--port", new URL(first.url).port)
  await expectConnection(page).toBe("All ended")
  await expectChildren(page).toEqual(["alpha completed", "deep completed", "alpha failed"])
  await expectFocused(page).toBe("deep")
  await expectDetails(page).toContain("deep finished.")
})

function htmlOf(text) {
  const [input, file] = [temporaryFile("frames.jsonl"), temporaryFile("page.html")]
  writeFileSync(input, text)
  rollcall("replay", input, "--html", file)
  return file
}

it("opens the file of replay --html, in which hostile text stays text", async () => {
  const hostile = `</script><!--<img src=x onerror="alert(1)">`
  const { text } = scenario().spawn("alpha").tool("alpha", "ls", hostile).complete("alpha", hostile).build(codexV2)
  const page = await open(pathToFileURL(htmlOf(text)).href)
  await expectConnection(page).toBe("Saved page")
  await row(page, "alpha").click()
  await expectDetails(page).toContain(`Result${hostile}`)
  await expectDetails(page).toContain(`The tool returned${hostile}`)
  expect(await page.locator("img").count()).toBe(0)
})

it("says that a recording with no times is in order of events", async () => {
  const { text } = scenario().spawn("alpha").complete("alpha").build(codexV2)
  const page = await open(pathToFileURL(htmlOf(text.replace(/,"\w+At(Ms)?":\d+/g, ""))).href)
  await page.getByText("No times: event order").waitFor()
  expect((await page.locator(".child .bar").first().boundingBox()).width).toBeGreaterThan(100)
})

it("says in a saved page that subagents may be missing, when a spawn gave no child", async () => {
  const item = { type: "delegation", id: "call-1", tool: "spawnAgent", status: "completed" }
  const frames = [
    { method: "thread/started", params: { thread: { id: "root" } } },
    { method: "item/completed", params: { threadId: "root", item } },
  ].map((frame) => `${JSON.stringify(frame)}\n`)
  const textOf = async (lines) =>
    (await open(pathToFileURL(htmlOf(lines.join(""))).href)).locator("#page").textContent()

  expect(await textOf(frames)).toMatch(/subagents may be missing.*No subagent could be read/)
  const quiet = await textOf(frames.slice(0, 1))
  expect(quiet).toContain("No subagents were recorded.")
  expect(quiet).not.toContain("may be missing")
})

it("gives a child with a follow-up the same time on the page as in the tree", async () => {
  const [file, session] = [temporaryFile("page.html"), pathOf("recordings/saved/codex/v2-followup")]
  const tree = String(rollcall("replay", session, "--html", file))
  const [{ earlierRuns, runStartedAt, endedAt }] = JSON.parse(String(rollcall("replay", session, "--json"))).subagents
  const time = formatDuration(earlierRuns[0].endedAt - earlierRuns[0].startedAt + endedAt - runStartedAt)
  expect(time).not.toBe(formatDuration(endedAt - earlierRuns[0].startedAt))
  expect(tree).toMatch(new RegExp(`alpha +completed +${time} `))
  const page = await open(pathToFileURL(file).href)
  await expect.poll(() => row(page, "alpha").locator(".time").textContent()).toBe(time)
})
