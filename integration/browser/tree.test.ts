import axeCore from "axe-core"
import { expect, it } from "vitest"
import { expectChildren, expectDetails, expectFocused, open, row, serve, useBrowser } from "./support/page.ts"
import { createStage } from "./support/stage.ts"

useBrowser()

async function family(options = {}) {
  const stage = createStage()
  const { url } = await serve(stage, { canStop: true })
  stage.spawn("alpha")
  stage.spawn("deep", "alpha", { prompt: "Find the needle (twice)." })
  stage.spawn("beta")
  stage.spawn("gamma")
  stage.fail("beta", "Out of quota.")
  stage.complete("gamma")
  const page = await open(url, options)
  await row(page, "gamma").waitFor()
  return { stage, page }
}

it("works by keyboard alone", async () => {
  const { page } = await family()
  const press = async (key, focused) => {
    await page.keyboard.press(key)
    await expectFocused(page).toBe(focused)
  }
  await page.keyboard.press("/")
  await press("ArrowDown", "root")
  await press("ArrowRight", "alpha")
  await press("ArrowDown", "deep")
  await press("ArrowLeft", "alpha")
  await press("ArrowLeft", "alpha")
  expect(await row(page, "alpha").getAttribute("aria-expanded")).toBe("false")
  await press("ArrowDown", "beta")
  const place = ["level", "posinset", "setsize"].map((name) => row(page, "beta").getAttribute(`aria-${name}`))
  expect(await Promise.all(place)).toEqual(["2", "2", "3"])
  expect(await row(page, "beta").evaluate((row) => getComputedStyle(row).outlineStyle)).toBe("solid")
  await expectDetails(page).toContain("Out of quota.")
  await page.keyboard.press("Enter")
  expect(await page.locator(":focus").getAttribute("aria-label")).toBe("Details")
  await press("Escape", "beta")
  await press("End", "gamma")
  await press("Home", "root")
  await press("Space", "root")
  await expectChildren(page).toEqual([])
})

it("searches and filters, and keeps a match's ancestors", async () => {
  const { page } = await family()
  await row(page, "alpha").locator(".twisty").click()
  await page.getByRole("searchbox").fill("NEEDLE (twice")
  await expectChildren(page).toEqual(["alpha running", "deep running"])
  await page.getByText("1 of 4 subagents").waitFor()
  await page.getByRole("button", { name: "failed 1" }).click()
  await page.getByRole("button", { name: "Clear the filters" }).click()
  await page.getByRole("button", { name: "failed 1" }).click()
  await page.getByRole("button", { name: "completed 1" }).click()
  await expectChildren(page).toEqual(["beta failed", "gamma completed"])
})

it("keeps the focus, the selection and the rows in sight while children arrive above them", async () => {
  const { page, stage } = await family()
  for (let index = 0; index < 200; index++) stage.spawn(`late-${index}`)
  await page.getByText("204 subagents").first().waitFor()
  await page.getByRole("tree").press("End")
  await expectFocused(page).toBe("late-199")
  const box = await row(page, "late-199").boundingBox()
  for (let index = 0; index < 100; index++) stage.spawn(`early-${index}`, "alpha")
  await page.getByText("304 subagents").first().waitFor()
  await expect.poll(async () => (await row(page, "late-199").boundingBox()).y).toBe(box.y)
  await page.keyboard.press("ArrowUp")
  await expectFocused(page).toBe("late-198")
})

it("shows the end of a chain 10,000 deep in a narrow window, with few rows drawn", async () => {
  const stage = createStage()
  for (let depth = 1; depth <= 10_000; depth++) stage.spawn(`c${depth}`, depth === 1 ? "root" : `c${depth - 1}`)
  const page = await open((await serve(stage)).url, { viewport: { width: 400, height: 800 } })
  await page.getByRole("tree").press("End")
  await expectFocused(page).toBe("c10000")
  const last = row(page, "c10000")
  expect(await last.getAttribute("aria-level")).toBe("10001")
  expect(await last.locator(".name").evaluate((name) => name.scrollWidth - name.clientWidth)).toBe(0)
  const bottomOf = (locator) => locator.evaluate((element) => element.getBoundingClientRect().bottom)
  await expect.poll(async () => (await bottomOf(last)) - (await bottomOf(page.getByRole("tree")))).toBeLessThan(1)
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(400)
  expect(await page.getByRole("treeitem").count()).toBeLessThan(50)
})

it.each(["light", "dark"])("passes axe in %s", async (colorScheme) => {
  const { page, stage } = await family({ colorScheme })
  stage.spawn("lost")
  stage.signal({ type: "hint", id: "lost", source: "lost_sight", status: "unknown" })
  stage.signal({ type: "wait", id: "deep", requestId: "r", reason: "approval", summary: "rm -r build" })
  await row(page, "lost").getByText("unknown*").waitFor()
  await page.evaluate(axeCore.source)
  for (const name of ["deep", "beta", "gamma", "lost"]) {
    await row(page, name).click()
    const { violations, passes } = await page.evaluate(() => axe.run())
    expect(violations.map(({ id, nodes }) => [id, nodes.map(({ html }) => html)])).toEqual([])
    expect(passes.map(({ id }) => id)).toContain("color-contrast")
  }
})

it("holds a ranking still while its rows change places, and returns to a far selection after a reload", async () => {
  const stage = createStage()
  const spend = (id, inputTokens) => {
    const tokens = { inputTokens, cachedInputTokens: 0, outputTokens: 0 }
    stage.signal({ type: "call", id, messageId: `${inputTokens}`, tokens, exact: true })
  }
  for (let index = 0; index < 250; index++) {
    stage.spawn(`job ${index}`)
    spend(`job ${index}`, 1000 - index)
  }
  const page = await open(`${(await serve(stage)).url}#view=ranking&sort=tokens`)
  const tree = page.getByRole("tree")
  await tree.evaluate((element) => element.scrollTo(0, 3000))
  await row(page, "job 100").waitFor()
  spend("job 100", 5000)
  await row(page, "job 100").waitFor({ state: "detached" })
  expect(await tree.evaluate(({ scrollTop }) => scrollTop)).toBe(3000)

  await page.getByRole("button", { name: "Sort by subagent" }).click()
  await tree.press("End")
  for (let press = 0; press < 25; press++) await page.keyboard.press("ArrowUp")
  await expect.poll(() => page.url()).toMatch(/child=job\+224$/)
  await page.reload()
  await expect.poll(async () => (await row(page, "job 224").boundingBox()).y).toBeLessThan(800)
})
