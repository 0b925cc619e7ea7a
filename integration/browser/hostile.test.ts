import { recordPage } from "@agent-rollcall/feed"
import { expect, it } from "vitest"
import { details, expectDetails, expectTexts, open, saved, serve, useBrowser } from "./support/page.ts"
import { createStage } from "./support/stage.ts"

useBrowser()

const MARKUP = [
  `<img src=x onerror="alert(1)">`,
  `</script></title><script>alert(2)</script>`,
  `<!--<script>`,
  `<a href="javascript:alert(3)">a</a> [b](javascript:alert(4))`,
  `$& $' &lt; "><style>*{display:none}</style>`,
]
const IDS = ["__proto__", "constructor", "page", "recorded", "root staged root"]

it.each(["live", "saved"])("keeps hostile text as text in a %s page", async (kind) => {
  const stage = createStage()
  const recorder = recordPage(stage.rollcall)
  const server = await serve(stage)
  for (const [index, text] of MARKUP.entries()) {
    const id = IDS[index]
    stage.spawn(id, IDS[index - 1], { name: text, prompt: text, role: text, model: text })
    stage.show(id, { kind: "text", id: "t", role: "assistant", text })
    stage.show(id, { kind: "tool_call", id: "c", name: text, input: text })
    stage.show(id, { kind: "tool_result", id: "c", output: text, isError: true })
    stage.signal({ type: "report", id, status: "failed", result: text, error: text })
  }
  stage.spawn("bidi", "root", { name: "a\u202eb", prompt: "c\u2066d\u0000" })
  stage.spawn("long", "root", { name: "W".repeat(65_536), prompt: "W".repeat(65_536) })

  const page = await open(kind === "live" ? server.url : saved(recorder.html({ title: MARKUP[1] })))
  for (const [index, text] of MARKUP.entries()) {
    await page.locator(".child").nth(index).click()
    await expect.poll(() => details(page).locator("pre").allTextContents()).toEqual(Array(6).fill(text))
    expect(await details(page).locator("h2").textContent()).toBe(text)
    expect(await page.locator("#page").locator("img, a, script, style").count()).toBe(0)
  }
  if (kind === "saved") expect(await page.title()).toBe(MARKUP[1])

  await page.keyboard.press("ArrowDown")
  await expectDetails(page).toMatch(/a\ufffdb.*c\ufffdd\ufffd/)
  expect(await page.locator("#page").textContent()).not.toMatch(/\p{Bidi_Control}/u)

  await page.keyboard.press("ArrowDown")
  await page.getByRole("button", { name: /Show all/ }).click()
  for (const element of [page.locator("html"), page.getByRole("tree"), details(page)]) {
    expect(await element.evaluate(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth)).toBe(0)
  }
})

it("keeps hostile text as text in a root's heading, a row's flags, the ranking, the notes and the URL", async () => {
  const text = `${MARKUP[0]}\u202e`
  const shown = `${MARKUP[0]}\ufffd`
  const stage = createStage()
  const recorder = recordPage(stage.rollcall)
  stage.signal({ type: "describe", id: "root", title: text, cwd: text })
  stage.spawn("parent", "root", { name: text })
  stage.spawn("child", "parent")
  stage.fail("child", text)
  stage.signal(
    { type: "run", id: "child", run: { key: "2", sorts: true } },
    { type: "task", id: "child", taskId: "t", status: "running", description: text },
  )
  const page = await open(`${saved(recorder.html({ filteredBy: text, mask: false }))}#status=failed`)
  await expectTexts(page.locator(".tree").locator(".title, .folder, .gist")).toEqual([shown, shown, "", shown])
  expect(await page.$$eval(".child .flag", (flags) => flags.map(({ title }) => title))).toEqual([shown, shown])
  expect(await page.locator(".remarks").textContent()).toContain(shown)

  await page.goto(`${page.url()}&${new URLSearchParams({ view: "ranking", search: MARKUP[0], child: text })}`)
  await expectTexts(page.locator(".lineage bdi")).toEqual([shown, shown])
  expect(await page.locator("#page").locator("img, a, script, style").count()).toBe(0)
})
