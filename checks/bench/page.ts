import { setTimeout as sleep } from "node:timers/promises"
import { launchChromium } from "../../integration/browser/support/chromium.ts"
import { createStage, type Stage } from "../../integration/browser/support/stage.ts"
import { buildPage } from "../../scripts/build/page.ts"
import { check } from "./support/check.ts"
import { median, pathOf } from "./support/measure.ts"

const CHILDREN = 10_000
const EVENTS_PER_SECOND = 500
const LOADS = 5
const SAMPLES = 60
const FIRST_PAINT_GOAL_MS = 2000
/** For the 95th percentile. It is the bound of a good Interaction to Next Paint in the Web Vitals. */
const INPUT_GOAL_MS = 200

/** All under one root, so that every redraw scales all their runs. */
function populate(stage: Stage) {
  for (let index = 0; index < CHILDREN; index++) {
    const parent = index % 10 === 0 ? "root" : `child-${index - (index % 10)}`
    stage.spawn(`child-${index}`, parent, { prompt: `Review module ${index}. ${"Say what you find. ".repeat(20)}` })
    if (index % 2 === 1) stage.complete(`child-${index}`)
  }
}

/** Changes the open children in turn, and returns what ends that and gives the rate that it reached. */
function startEvents({ rollcall, signal }: Stage): () => number {
  const start = performance.now()
  const seconds = () => (performance.now() - start) / 1000
  let [sent, events] = [0, 0]
  rollcall.subscribe(() => events++)
  const timer = setInterval(() => {
    for (const due = seconds() * EVENTS_PER_SECOND; sent < due; sent++) {
      signal({ type: "output", id: `child-${(sent * 2) % CHILDREN}`, activity: `Step ${sent}` })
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
  const stage = createStage()
  const server = await serveFeed(stage.rollcall, { items: true })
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

    const sample = async (kind: string, act: (index: number) => Promise<void>) => {
      const times = []
      for (let index = 0; index < SAMPLES; index++) {
        await page.evaluate(`arm("${kind}")`)
        // Inputs must fall at every point between two redraws.
        await sleep((index * 37) % 100)
        await act(index)
        times.push(await page.evaluate<number>("latency"))
      }
      const slow = times.toSorted((a, b) => a - b)[Math.ceil(SAMPLES * 0.95) - 1] ?? NaN
      results.push(report(`${kind}: median ${median(times).toFixed(0)} ms, 95th percentile`, slow, INPUT_GOAL_MS))
    }
    await page.locator(".child").first().click()
    await sample("key", () => page.keyboard.press("ArrowDown"))
    await sample("scroll", () => page.mouse.wheel(0, 3000))
    await page.getByRole("searchbox").fill("module")
    await page.keyboard.type(" ")
    await sample("search", (index) => page.keyboard.press(index % 6 < 3 ? String((index % 6) + 1) : "Backspace"))

    console.log(`         with ${CHILDREN} children and ${stopEvents().toFixed(0)} events a second`)
    return results.every(Boolean)
  } finally {
    await browser.close()
    await server.close()
    stage.rollcall.close()
  }
}
