import { expect, it } from "vitest"
import {
  details,
  expectChildren,
  expectConnection,
  expectDetails,
  open,
  row,
  serve,
  useBrowser,
} from "./support/page.ts"
import { createStage } from "./support/stage.ts"

useBrowser()

it("shows a run as it happens", async () => {
  const stage = createStage()
  const page = await open((await serve(stage)).url)
  await page.getByText("No subagents yet").waitFor()

  stage.spawn("alpha", "root", { prompt: "Read the parser." })
  await expectChildren(page).toEqual(["alpha running"])
  await row(page, "alpha").click()
  await expectDetails(page).toMatch(/Read the parser\..*A lower bound: it is still at work/)
  expect(await page.getByRole("button", { name: "Stop" }).count()).toBe(0)

  const time = () => row(page, "alpha").locator(".figure").first().textContent()
  await expect.poll(time).not.toBe(await time())

  stage.show("alpha", { kind: "tool_call", id: "c", name: "shell", input: { command: "ls src" } })
  stage.signal({ type: "wait", id: "alpha", requestId: "r", reason: "approval" })
  await expectDetails(page).toMatch(/It needs approval.*Called shell.*ls src/s)
  expect(await row(page, "alpha").locator(".wait").count()).toBe(1)

  stage.complete("alpha", "It is sound.")
  await expectDetails(page).toMatch(/It finished its work.*It is sound\./)
  stage.signal({ type: "run", id: "alpha", run: { key: "2", sorts: true } })
  await expect.poll(() => row(page, "alpha").locator(".bar").count()).toBe(2)

  stage.rollcall.close()
  await expectDetails(page).toMatch(/unknown, inferred.*The connection was lost/)
  const borders = await page.$$eval(".child .bar", (bars) => bars.map((bar) => getComputedStyle(bar).borderStyle))
  expect(borders).toEqual(["none", "dashed"])
})

it("stops a child with its descendants, then a root, and names who did not confirm", async () => {
  const stage = createStage()
  stage.spawn("alpha")
  stage.spawn("deep", "alpha")
  stage.spawn("beta")
  stage.spawn("deaf")
  const page = await open((await serve(stage, { canStop: true })).url)

  await row(page, "alpha").click()
  await page.keyboard.press("Tab")
  await page.keyboard.press("Tab")
  await page.keyboard.press("Enter")
  await expectChildren(page).toEqual(["alpha interrupted", "deep interrupted", "beta running", "deaf running"])
  await expectDetails(page).toContain("Stopped 2 subagents.")
  expect(await page.locator(":focus").textContent()).toBe("Stopped 2 subagents.")

  await page.getByRole("treeitem").first().click()
  await page.getByRole("button", { name: "Stop this root" }).click()
  await page.getByRole("button", { name: "Yes, stop" }).click()
  await expectDetails(page).toContain("not confirmed by 1 subagent:")
  expect(await details(page).getByRole("listitem").textContent()).toMatch(/^deaf: /)
  expect(stage.rollcall.get("beta")?.status).toBe("interrupted")
})

it("shows why a Stop failed", async () => {
  const stage = createStage()
  stage.spawn("alpha")
  const rollcall = { ...stage.rollcall, stop: () => stage.rollcall.stop("nobody") }
  const page = await open((await serve({ ...stage, rollcall }, { canStop: true })).url)
  await row(page, "alpha").click()
  await page.getByRole("button", { name: "Stop" }).click()
  await expectDetails(page).toMatch(/Stop failed: \w/)
})

it("keeps its tree when the server has ended, and says what to do when the next has another token", async () => {
  const stage = createStage()
  stage.spawn("alpha")
  const first = await serve(stage)
  const page = await open(first.url)
  await expectConnection(page).toBe("Live")
  await first.close()
  await expectConnection(page).toBe("Ended")
  await expectChildren(page).toEqual(["alpha running"])
  await serve(stage, { port: first.port })
  await expectConnection(page).toBe("Refused")
  expect(await page.getByRole("alert").textContent()).toContain("open the URL that it printed")
})
