import { readFileSync, writeFileSync } from "node:fs"
import { pathToFileURL } from "node:url"
import { codexV2 } from "@agent-rollcall/codex-adapter/testing"
import { formatDuration } from "@agent-rollcall/feed/internal/display"
import { scenario } from "@agent-rollcall/testkit"
import { expect, it } from "vitest"
import { pathOf, rollcall, start } from "./support/command.ts"
import { details, expectChildren, expectConnection, expectDetails, expectFocused } from "./support/page.ts"
import { open, row, temporaryFile, useBrowser } from "./support/page.ts"

useBrowser()

it("survives a restart of rollcall serve --db, with what happened in between", async () => {
  const db = temporaryFile("tree.db")
  rollcall("replay", pathOf("recordings/demo/codex-nested.jsonl"), "--db", db)
  const first = await start("serve", "--db", db)
  const page = await open(first.url)
  await expectChildren(page).toEqual(["alpha completed", "deep completed"])
  await row(page, "deep").click()

  await first.kill()
  await expectConnection(page).toBe("Reconnecting")
  rollcall("replay", pathOf("recordings/demo/codex-end-before-registration.jsonl"), "--db", db)
  await start("serve", "--db", db, "--port", new URL(first.url).port)
  await expectConnection(page).toBe("All ended")
  await expectChildren(page).toEqual(["alpha completed", "deep completed", "alpha failed"])
  await expectFocused(page).toBe("deep")
  await expectDetails(page).toContain("deep finished.")
})

const runClaude = (...args) => start("run", "claude", ...args, "--bin", pathOf("packages/cli/test/fake-claude.mjs"))
const rootRow = (page) => page.getByRole("treeitem").first()

it("shows how a run ended when a Stop from the page ends it in a script", async () => {
  const run = await runClaude("hang", "--serve")
  const page = await open(run.url)
  await expectChildren(page).toEqual(["a running", "b running"])
  await rootRow(page).click()
  await page.getByRole("button", { name: "Stop this root" }).click()
  await page.getByRole("button", { name: "Yes, stop" }).click()
  await run.exited
  await expectConnection(page).toBe("Ended")
  await expectChildren(page).toEqual(["a interrupted", "b interrupted"])
  await expectDetails(page).toContain("Stopped the root and 2 subagents.")
  expect(await rootRow(page).locator(".status").textContent()).toBe("interrupted")
  expect(await page.getByRole("alert").textContent()).toMatch(/^The run has ended/)

  const db = temporaryFile("tree.db")
  rollcall("replay", pathOf("recordings/demo/codex-nested.jsonl"), "--db", db)
  await start("serve", "--db", db, "--port", new URL(run.url).port)
  await expectChildren(page).toEqual(["alpha completed", "deep completed"])
  await expectConnection(page).toBe("All ended")
})

it("ends the root in the page when its provider dies", async () => {
  const run = await runClaude("hang", "--serve")
  const page = await open(run.url)
  await expectChildren(page).toEqual(["a running", "b running"])
  process.kill(Number(readFileSync(run.providerPidFile, "utf8")), "SIGKILL")
  await run.exited
  await expectConnection(page).toBe("Ended")
  await expectChildren(page).toEqual(["a interrupted*", "b interrupted*"])
  expect(await rootRow(page).locator(".status").textContent()).toMatch(/^interrupted/)
})

it("says in serve --db that a host is gone once it is killed, and changes nothing", async () => {
  const db = temporaryFile("tree.db")
  const host = await runClaude("hang", "--db", db, "--events")
  const page = await open((await start("serve", "--db", db)).url)
  await expectChildren(page).toEqual(["a running", "b running"])
  await host.kill()
  await expectChildren(page).toEqual(["a host gone", "b host gone"])
  const times = await page.locator(".time").allTextContents()
  await page.waitForTimeout(1200)
  expect(await page.locator(".time").allTextContents()).toEqual(times)
  expect(JSON.parse(rollcall("recover", "--db", db, "--json")).subagents).toHaveLength(2)
  await expectChildren(page).toEqual(["a cancelled*", "b cancelled*"])
})

function htmlOf(text, ...flags) {
  const [input, file] = [temporaryFile("frames.jsonl"), temporaryFile("page.html")]
  writeFileSync(input, text)
  rollcall("replay", input, "--html", file, ...flags)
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

it("masks, blanks and filters the file of replay --html, and says so in it", async () => {
  const key = `ghp_${"a1B2c3D4e5".repeat(3)}F6g7H8`
  const { text } = scenario()
    .spawn("alpha")
    .tool("alpha", "env", `It printed ${key} on zebra`)
    .complete("alpha", "All is well.")
    .spawn("beta")
    .fail("beta", "It broke.")
    .build(codexV2)
  async function saved(...flags) {
    const file = htmlOf(text, ...flags)
    const page = await open(pathToFileURL(file).href)
    await row(page, "alpha").click()
    await details(page).locator(".items li").first().waitFor()
    return { page, bytes: readFileSync(file, "utf8"), shown: await page.locator("#page").textContent() }
  }

  const masked = await saved()
  expect(masked.bytes).not.toContain(key)
  expect(masked.shown).toMatch(/Secrets are masked.*It printed \[masked-1\] on zebra/s)
  await masked.page.getByRole("searchbox").fill("ZEBRA alpha")
  await expectChildren(masked.page).toEqual(["alpha completed"])

  const blanked = await saved("--blank-prose")
  expect(blanked.bytes).not.toMatch(/zebra|All is well|It broke/)
  expect(blanked.shown).toContain("Prose is blanked")
  await expectChildren(blanked.page).toEqual(["alpha completed", "beta failed"])

  const filtered = await saved("--status", "completed", "--no-mask")
  expect(filtered.bytes).not.toMatch(/It broke|beta/)
  expect(filtered.shown).toMatch(new RegExp(`Filtered by --status completed: .*Secrets are not masked.*${key}`, "s"))
})
