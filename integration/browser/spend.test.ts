// Who spent it: the figures, their order, the roots' headings, and how these fare in a URL and on a phone.

import { recordPage } from "@agent-rollcall/feed"
import axeCore from "axe-core"
import { expect, it } from "vitest"
import {
  details,
  expectDetails,
  expectFocused,
  expectTexts,
  open,
  row,
  saved,
  serve,
  useBrowser,
} from "./support/page.ts"
import { showcase } from "./support/showcase.ts"

useBrowser()

const ORDERS = "Move the orders table to UUID keys"
const QUEUE = "Get the queue library ready for 2.0"
const PHONE = { width: 390, height: 844 }

async function shown(kind = "live", options = {}) {
  const { rollcall, clock, play } = showcase()
  const recorder = recordPage(rollcall)
  const server = await serve({ rollcall }, { transcripts: true })
  play()
  const url = kind === "live" ? server.url : saved(recorder.html())
  const page = await open(url, { locale: "en-US", timezoneId: "UTC", ...options })
  await page.clock.setFixedTime(clock.now())
  await row(page, "dry_run").waitFor()
  return { page, url }
}

const sortBy = (page, column) => page.getByRole("button", { name: `Sort by ${column}` }).click()
const expectNames = (page) => expectTexts(page.locator(".tree").locator(".name, .title"))

it("shows what each child and each root's tree spent, and sorts within the tree", async () => {
  const { page } = await shown()
  const roots = page.locator(".tree .root")
  await expectTexts(roots.locator(".status, .figure")).toEqual(
    [
      ["completed", "1m20s", "176k tokens", "~$0.5418"],
      ["needs input", "3m10s", "≥414k tokens", "≥~$1.38"],
    ].flat(),
  )
  await expectTexts(roots.first().locator(".about > *")).toEqual([
    "codex",
    "~/shop/api",
    expect.stringMatching(/^Mar 9, 2026, 2:02\sPM$/),
    "3 subagents",
  ])
  // 39,400 tokens at $2.50 a million, and 1,420 at $15.
  await expectTexts(row(page, "survey_schema").locator(".figure")).toEqual(["38.0s", "40.8k tokens", "~$0.1198"])
  await expectTexts(page.locator(".totals")).toEqual([expect.stringContaining("≥~$1.73 · ≥~$1.92 with the roots")])

  await sortBy(page, "cost")
  const queue = ["Review the parser", "Fuzz the lexer", "Fix the flaky test", "Audit dependencies", "Check the links"]
  await expectNames(page).toEqual([QUEUE, ...queue, ORDERS, "write_migration", "dry_run", "survey_schema"])
  await sortBy(page, "cost, descending")
  await expectTexts(page.locator(".tree .cost")).toEqual(
    "~$0.5418 ~$0.1198 ~$0.2989 ~$0.0496 ≥~$1.38 ≥~$0.0136 ≥~$0.1066 ≥~$0.2271 ≥~$0.8775 ~$0.0450".split(" "),
  )
  await sortBy(page, "cost, ascending")
  await expectNames(page).toEqual([ORDERS, "survey_schema", "write_migration", "dry_run", QUEUE, ...queue])
})

it("ranks the children of all roots by each column, both ways, and tells whose they are", async () => {
  const { page } = await shown()
  await page.getByRole("button", { name: "Ranking" }).click()
  const expectEnds = (column) =>
    expect.poll(async () => (await page.locator(`.tree .${column}`).allTextContents()).filter((_, n) => n % 7 === 0))
  await expectEnds("cost").toEqual(["≥~$0.8775", "≥~$0.0136"])
  await expectTexts(row(page, "dry_run").locator(".lineage")).toEqual([`under ${ORDERS} › write_migration`])
  for (const [button, column, ends] of [
    ["subagent", "name", ["Audit dependencies", "write_migration"]],
    ["status", "status", ["waiting", "completed"]],
    ["time", "time", ["3m10s", "31.0s"]],
    ["tokens", "tokens", ["≥268k tokens", "≥4.1k tokens"]],
  ]) {
    await sortBy(page, button)
    await expectEnds(column).toEqual(ends)
    await sortBy(page, button)
    await expectEnds(column).toEqual(ends.toReversed())
  }
})

it("finds a root by its title, folder or date, and a child that its root's title also names", async () => {
  const { page } = await shown()
  const orders = [ORDERS, "survey_schema", "write_migration", "dry_run"]
  for (const [text, names] of [
    ["uuid KEYS", orders],
    ["queue", [QUEUE, "Fix the flaky test"]],
    ["shop/api", orders],
    ["no such thing", []],
    ["2026-03-09 2:02", orders],
  ]) {
    await page.getByRole("searchbox").fill(text)
    await expectNames(page).toEqual(names)
  }
})

it.each(["live", "saved"])("keeps the view of a %s page in its URL, over a reload", async (kind) => {
  const { page, url } = await shown(kind)
  const steps = await page.evaluate(() => history.length)
  await page.getByRole("button", { name: "Ranking" }).click()
  await sortBy(page, "cost")
  await page.getByRole("button", { name: "completed" }).click()
  await page.getByRole("searchbox").fill("it on")
  await row(page, "dry_run").click()
  expect(page.url()).toBe(`${url}#view=ranking&sort=cost&order=asc&search=it+on&status=completed&child=dry`)
  expect(await page.evaluate(() => history.length)).toBe(steps)

  await page.reload()
  await expectDetails(page).toContain("No row was lost.")
  expect(await page.getByRole("searchbox").inputValue()).toBe("it on")
  await expectTexts(page.getByRole("button", { pressed: true })).toEqual(["Ranking", "✓ completed 5", "Cost"])
  await expectNames(page).toEqual(["Fuzz the lexer", "dry_run", "Audit dependencies", "write_migration"])

  await page.goto(`${url}#root=orders`)
  await expectTexts(page.getByRole("treeitem", { selected: true }).locator(".title")).toEqual([ORDERS])
})

it("shows every figure whole, and an axis with a length, at any width", async () => {
  const { page } = await shown()
  const faults = () =>
    page.evaluate(() => {
      const edge = document.querySelector(".tree").getBoundingClientRect().right
      const cells = [...document.querySelectorAll(".tree .status, .tree .figure")]
      const boxes = cells.map((cell) => cell.getBoundingClientRect())
      const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom
      const isBad = (box) =>
        box.width === 0 || box.right > edge || boxes.some((other) => other !== box && meet(box, other))
      const axes = [...document.querySelectorAll(".tree .root .lane")].map((lane) => lane.textContent)
      return [cells.length, boxes.filter(isBad).length, axes.filter((axis) => !axis.endsWith("s")).length]
    })
  for (const width of [1440, 1040, 960, 901, 900, 721, 639, 390, 320]) {
    await page.setViewportSize({ width, height: 900 })
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))))
    await expect.poll(faults, { message: `At ${width} px` }).toEqual([40, 0, 0])
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width)
  }
})

it("gives the details a phone's whole screen, and closes them by a button or Escape", async () => {
  const { page } = await shown("live", { viewport: PHONE, colorScheme: "dark" })
  await page.evaluate(axeCore.source)
  const expectNoViolation = async () => {
    const { violations } = await page.evaluate(() => axe.run())
    expect(violations.map(({ id, nodes }) => [id, nodes.map(({ html }) => html)])).toEqual([])
  }
  await row(page, "dry_run").click()
  await expectDetails(page).toContain("No row was lost.")
  expect(await details(page).boundingBox()).toEqual({ x: 0, y: 0, ...PHONE })
  await expectNoViolation()
  await page.getByRole("button", { name: "Close" }).click()
  await expectFocused(page).toBe("dry_run")

  await page.keyboard.press("ArrowUp")
  await expectFocused(page).toBe("write_migration")
  expect(await details(page).isVisible()).toBe(false)
  await page.keyboard.press("Enter")
  await expectDetails(page).toContain("Wrote 0042_rekey.sql.")
  await page.keyboard.press("Escape")
  await expectFocused(page).toBe("write_migration")
  await expectNoViolation()
})
