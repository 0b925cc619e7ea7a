import { setTimeout as sleep } from "node:timers/promises"
import { launchChromium } from "../../integration/browser/support/chromium.ts"
import { createStage, type Stage } from "../../integration/browser/support/stage.ts"
import { buildPage } from "../../scripts/build/page.ts"
import { check } from "./support/check.ts"
import { median, pathOf } from "./support/measure.ts"

const CHILDREN = 10_000
const EVENTS_PER_SECOND = 500
const WRITERS = 100
const PIECES_PER_SECOND = 2000
const LOADS = 5
const SAMPLES = 60
const FIRST_PAINT_GOAL_MS = 2000
/** For the 95th percentile. It is the bound of a good Interaction to Next Paint in the Web Vitals. */
const INPUT_GOAL_MS = 200

const VIEWS = {
  tree: "view=tree",
  "ranking by name": "view=ranking&sort=name",
  "ranking by cost": "view=ranking&sort=cost",
}
const PRICES = { model: { input: 3, output: 15 } }

/** One more model call, of a size that shuffles the ranking. The writers spend the most, so they stay at its top. */
function spend({ signal }: Stage, index: number, call: number) {
  const inputTokens = 1000 + ((call * 7919) % 50_000) + (index % 2 === 0 && index < 2 * WRITERS ? 1e6 : 0)
  const tokens = { inputTokens, cachedInputTokens: 0, outputTokens: 100 }
  signal({ type: "call", id: `child-${index}`, messageId: `${call}`, tokens, exact: true })
}

/** All under one root, so that every redraw scales all their runs. Their names are in no order. */
function populate(stage: Stage) {
  for (let index = 0; index < CHILDREN; index++) {
    const parent = index % 10 === 0 ? "root" : `child-${index - (index % 10)}`
    const name = `Review part ${(index * 7919) % CHILDREN}`
    const prompt = `Review module ${index}. ${"Say what you find. ".repeat(20)}`
    stage.spawn(`child-${index}`, parent, { name, prompt, model: "model" })
    stage.show(`child-${index}`, { kind: "text", id: "first", role: "assistant", text: prompt })
    spend(stage, index, index)
    if (index % 2 === 1) stage.complete(`child-${index}`)
  }
}

/** The open children spend in turn, and the writers write. Returns what ends that and gives the rate of events. */
function startEvents(stage: Stage): () => number {
  const { rollcall, signal } = stage
  const start = performance.now()
  const seconds = () => (performance.now() - start) / 1000
  let [sent, written, events] = [0, 0, 0]
  rollcall.subscribe(() => events++)
  const timer = setInterval(() => {
    for (const due = seconds() * EVENTS_PER_SECOND; sent < due; sent++) {
      spend(stage, (sent * 2) % CHILDREN, CHILDREN + sent)
    }
    for (const due = seconds() * PIECES_PER_SECOND; written < due; written++) {
      signal({ type: "delta", id: `child-${(written % WRITERS) * 2}`, kind: "text", itemId: "draft", text: "word " })
    }
  }, 10).unref()
  return () => {
    clearInterval(timer)
    return events / seconds()
  }
}

const report = (figures: string, milliseconds: number, goal: number): boolean =>
  check(milliseconds <= goal, `${figures} ${milliseconds.toFixed(0)} ms (goal: at most ${goal} ms)`)

export async function pageBenchmark(): Promise<boolean> {
  await buildPage()
  const { serveFeed } = await import("@agent-rollcall/feed")
  const browser = await launchChromium()
  const stage = createStage({ prices: PRICES, transcripts: true })
  const server = await serveFeed(stage.rollcall, { items: true, transcripts: true })
  try {
    populate(stage)
    const stopEvents = startEvents(stage)
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } })
    await page.addInitScript({ path: pathOf("checks/bench/support/page-probe.js") })
    const loads = []
    for (let load = 0; load < LOADS; load++) {
      await page.goto(server.url)
      loads.push(await page.evaluate<number>("firstRows"))
    }
    await page.getByText("10,000 subagents").first().waitFor()
    const results = [report("first rows painted: median", median(loads), FIRST_PAINT_GOAL_MS)]

    const sample = async (view: string, kind: string, act: (index: number) => Promise<void>) => {
      const times = []
      for (let index = 0; index < SAMPLES; index++) {
        await page.evaluate(`arm("${kind}")`)
        // Inputs must fall at every point between two redraws.
        await sleep((index * 37) % 100)
        await act(index)
        times.push(await page.evaluate<number>("latency"))
      }
      const slow = times.toSorted((a, b) => a - b)[Math.ceil(SAMPLES * 0.95) - 1] ?? NaN
      results.push(
        report(`${view}, ${kind}: median ${median(times).toFixed(0)} ms, 95th percentile`, slow, INPUT_GOAL_MS),
      )
    }
    for (const [view, fragment] of Object.entries(VIEWS)) {
      await page.goto(`${server.url}#${fragment}`)
      await page.getByRole("tree").press("Home")
      await sample(view, "key", () => page.keyboard.press("ArrowDown"))
      await page.goto(`${server.url}#${fragment}&child=child-0`)
      await page.locator(".details .draft").waitFor()
      await page.getByRole("tree").hover()
      await sample(view, "scroll", (index) => page.mouse.wheel(0, index % 20 < 10 ? 3000 : -2900))
      await page.getByRole("searchbox").fill("module")
      await page.keyboard.type(" ")
      await sample(view, "search", (index) =>
        page.keyboard.press(index % 6 < 3 ? String((index % 6) + 1) : "Backspace"),
      )
    }
    await page.getByRole("searchbox").fill("")
    const columns = page.getByRole("button", { name: "Sort by" })
    await sample("ranking", "sort", (index) => columns.nth(index % 5).press("Enter"))
    if (!(await page.locator(".details .draft").isVisible())) throw new Error("The page showed no live text.")

    console.log(
      `         with ${CHILDREN} children, ${stopEvents().toFixed(0)} events and ${PIECES_PER_SECOND} pieces of text a second`,
    )
    return results.every(Boolean)
  } finally {
    await browser.close()
    await server.close()
    stage.rollcall.close()
  }
}
