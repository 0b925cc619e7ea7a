import { connectFeed } from "@agent-rollcall/feed/client"
import axeCore from "axe-core"
import { expect, it, onTestFinished } from "vitest"
import { WebSocket } from "ws"
import { details, expectConnection, expectDetails, open, row, serve, useBrowser } from "./support/page.ts"
import { createStage } from "./support/stage.ts"

useBrowser()

const said = (id, text = id) => ({ kind: "text", id, role: "assistant", text })
const delta = (itemId, text, kind = "text") => ({ type: "delta", id: "alpha", kind, itemId, text })
const thought = (item) => ({ type: "thought", id: "alpha", item })
const plan = (id, steps, text = null) => thought({ kind: "plan", id, text, steps })
const messageBox = (page) => page.getByRole("textbox", { name: "Message" })

async function watching(stage, served = {}, browser = {}) {
  const server = await serve(stage, { transcripts: true, ...served })
  stage.spawn("alpha", "root", { takesInput: true })
  const page = await open(server.url, browser)
  await row(page, "alpha").click()
  await expectDetails(page).toContain("so far")
  return { page, server }
}

it("shows text as it is written, thoughts, the latest plan and what a child asks for", async () => {
  const stage = createStage({ transcripts: true })
  const { page, server } = await watching(stage, { drafts: true })
  stage.signal(thought({ kind: "reasoning", id: "r", text: "The lexer first." }), delta("m", "It is "))
  await expectDetails(page).toContain("ThoughtThe lexer first.Is writing…It is")
  await page.reload()
  await expectDetails(page).toContain("Is writing…It is")
  stage.signal(delta("m", "sound"))
  await expectDetails(page).toContain("Is writing…It is sound")
  stage.show("alpha", said("m", "It is sound."))
  await expectDetails(page).toMatch(/first\.SaidIt is sound\.(?!Is writing)/)

  const fix = { text: "Fix", status: "pending" }
  stage.signal(plan("p1", [{ text: "Read", status: "in_progress" }, fix]))
  stage.signal(plan("p2", [{ text: "Read", status: "completed" }, fix]))
  await expectDetails(page).toContain("Plan · 1 of 2 done✓Read○Fix")
  stage.signal({ type: "wait", id: "alpha", requestId: "q", reason: "approval", summary: "rm -r build" })
  await expectDetails(page).toContain("Asked: needs approvalrm -r build")
  for (const isError of [false, true])
    stage.show("alpha", { kind: "tool_result", id: `${isError}`, output: "", isError })
  await expectDetails(page).toContain("The tool returned nothingThe tool failed or was stopped, with no output")

  await page.getByRole("treeitem").first().click()
  await server.close()
  await expectConnection(page).toBe("Ended")
  await row(page, "alpha").click()
  await expectDetails(page).toMatch(/Plan · 1 of 2 done.*read while it was still at work.*It is sound/)
  await page.setViewportSize({ width: 390, height: 844 })
  await expect.poll(() => details(page).locator(".connection").allTextContents()).toEqual(["Ended"])
})

it("shows the server's items where no transcript is kept, and says why there is nothing", async () => {
  const stage = createStage()
  const withItems = await serve(stage, { transcripts: true })
  const without = await serve(stage, { transcripts: true, items: false })
  stage.spawn("alpha")
  stage.spawn("beta")
  stage.show("alpha", said("Early words."))
  stage.complete("alpha")

  const page = await open(withItems.url)
  await row(page, "alpha").click()
  await expectDetails(page).toContain("SaidEarly words.")
  await withItems.close()
  await row(page, "beta").click()
  await expectDetails(page).toContain("The server has ended, so this can no longer be read.")
  await row(page, "alpha").click()
  await expectDetails(page).toContain("What it said and didSaidEarly words.")

  const bare = await open(without.url)
  await row(bare, "alpha").click()
  await expectDetails(bare).toContain("No transcript of it was kept.")
})

it("draws a window of a long transcript, which follows the end until the reader scrolls up", async () => {
  const stage = createStage({ transcripts: true })
  const { page } = await watching(stage)
  let count = 0
  const say = (more) => Array.from({ length: more }, () => stage.show("alpha", said(`Line ${++count}.`)))
  const box = page.getByRole("group", { name: "Transcript" })
  const topOf = async (text) => (await box.getByText(text).boundingBox()).y - (await box.boundingBox()).y
  const expectAtEnd = () =>
    expect.poll(() => box.evaluate((own) => own.scrollHeight - own.scrollTop - own.clientHeight)).toBeLessThan(2)

  say(2000)
  await box.getByText("Line 2000.").waitFor()
  await expectAtEnd()
  await box.evaluate((own) => void (own.scrollTop = 0))
  await page.getByRole("button", { name: "Latest" }).waitFor()
  const top = await topOf("Line 1951.")
  say(500)
  await box.getByText("Show later (400)").waitFor()
  expect(await topOf("Line 1951.")).toBe(top)
  await box.getByText("Show earlier").click()
  await box.getByText("Line 1901.").waitFor()
  expect(await topOf("Line 1951.")).toBeCloseTo(top, -0.5)
  expect(await box.getByRole("listitem").count()).toBe(150)

  await page.getByRole("button", { name: "Latest" }).click()
  stage.signal(delta("long", `${"word ".repeat(10_000)}the end`))
  await box.getByText("the end").waitFor()
  await expectAtEnd()
  expect((await box.textContent()).length).toBeLessThan(6000)
})

it("sends a message, and keeps the text of one that is refused", async () => {
  const sent = []
  const send = async ({ id }, text) => {
    if (text.includes("busy")) throw new Error("It is busy.")
    sent.push([id, text])
  }
  const stage = createStage({ transcripts: true }, { send })
  stage.spawn("mute")
  const { page } = await watching(stage, { canSend: true })

  await messageBox(page).pressSequentially("See a/b.")
  await page.keyboard.press("Enter")
  await expectDetails(page).toContain("Sent.")
  expect([sent, await messageBox(page).inputValue()]).toEqual([[["alpha", "See a/b."]], ""])

  await messageBox(page).fill("Are you busy?")
  await page.getByRole("button", { name: "Send" }).click()
  await expectDetails(page).toMatch(/Sending failed: .*It is busy\./)
  await row(page, "mute").click()
  await messageBox(page).waitFor({ state: "detached" })
  await row(page, "alpha").click()
  expect(await messageBox(page).inputValue()).toBe("Are you busy?")
})

it("takes no message without the app's leave, or without the token", async () => {
  const sent = []
  const stage = createStage({ transcripts: true }, { send: async (_, text) => void sent.push(text) })
  const { page, server } = await watching(stage, { canStop: true })
  expect(await messageBox(page).count()).toBe(0)
  await server.close()

  const allowed = await serve(stage, {
    canSend: true,
    port: server.port,
    token: new URL(server.url).searchParams.get("token"),
  })
  await messageBox(page).fill("Hello.")
  await allowed.close()
  const other = await serve(stage, { canSend: true, port: server.port })
  await expectConnection(page).toBe("Refused")
  await messageBox(page).press("Enter")
  await expectDetails(page).toContain("It cannot be given a message now.")
  expect(await messageBox(page).inputValue()).toBe("Hello.")

  const admitted = connectFeed(other.url, { WebSocket })
  onTestFinished(admitted.close)
  await expect.poll(() => admitted.getState().status).toBe("live")
  await admitted.send("alpha", "With the token.")
  expect(sent).toEqual(["With the token."])
})

it.each([
  ["light", { width: 1280, height: 800 }],
  ["dark", { width: 390, height: 844 }],
])("keeps hostile text as text in every part of the details, which pass axe in %s", async (colorScheme, viewport) => {
  const text = `<img src=x onerror="alert(1)"><a href="javascript:alert(2)">\u202e${"W".repeat(60)}`
  const shown = text.replace("\u202e", "\ufffd")
  const refuse = () => Promise.reject(new Error(text))
  const options = { transcripts: true, limits: { stopOneMs: 50 } }
  const stage = createStage(options, { send: refuse, stopTask: refuse })
  const { page } = await watching(stage, { canSend: true, canStop: true }, { colorScheme, viewport })
  await page.evaluate(axeCore.source)
  async function expectAsText(count) {
    await expect.poll(async () => (await details(page).textContent()).split(shown).length - 1).toBe(count)
    expect(await details(page).locator("img, a").count()).toBe(0)
    expect(await details(page).evaluate(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth)).toBe(0)
    const { violations } = await page.evaluate(() => axe.run(".details"))
    expect(violations.map(({ id, nodes }) => [id, nodes.map(({ html }) => html)])).toEqual([])
  }

  stage.fail("alpha", text)
  stage.signal(
    { type: "run", id: "alpha", run: { key: "2", sorts: true } },
    { type: "describe", id: "alpha", summary: text, cwd: text },
    { type: "task", id: "alpha", taskId: "t", status: "running", description: text },
    thought({ kind: "reasoning", id: "r", text }),
    plan("p", [{ text, status: "pending" }], text),
    delta("m", text),
  )
  await messageBox(page).fill("Hello.")
  await messageBox(page).press("Enter")
  await expectAsText(10)

  stage.signal({ type: "describe", id: "root", title: text, cwd: text }, { type: "run", id: "root", run: { key: "1" } })
  stage.signal({ type: "report", id: "root", status: "failed", error: text, result: text })
  await page.keyboard.press("Escape")
  await page.getByRole("treeitem").first().click()
  await page.getByRole("button", { name: "Stop this root" }).click()
  await expectAsText(5)
})
