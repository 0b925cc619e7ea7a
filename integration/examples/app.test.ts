// The example app in Chromium, over the real binaries and scripted models. A recording would not do: it cannot show
// that Stop ended the requests at the model, and the fake provider plays it whether or not a thread was resumed.

import type { Browser } from "playwright-core"
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { launchChromium } from "../browser/support/chromium.ts"
import { agent, claudeSandbox, promptFor, say } from "../live/support/claude.ts"
import { scriptedCodex } from "../live/support/codex.ts"
import { processTree, stillRunning } from "../live/support/processes.ts"
import { startApp } from "./support/app.ts"

// The root spawns `docs`, which finishes, and `tests`, which spawns `flaky`. A model knows the root by its first prompt,
// so only the same conversation gets the last step.
const scenes = {
  codex: {
    prompt: "Task root: go.",
    open: () =>
      scriptedCodex("v2", {
        root: [{ spawn: ["docs", "tests"] }, { hang: true }, { text: "Carrying on." }],
        docs: [{ text: "Fine." }],
        tests: [{ spawn: ["flaky"] }, { hang: true }],
        flaky: [{ hang: true }],
      }),
  },
  claude: {
    prompt: promptFor("root"),
    open: () =>
      claudeSandbox({
        root: [[agent("docs", "background"), agent("tests", "background")], "hang", [say("Carrying on.")]],
        docs: [[say("Fine.")]],
        tests: [[agent("flaky", "background")], "hang"],
        flaky: ["hang"],
      }),
  },
}

function killIfAlive(pid: number) {
  try {
    process.kill(pid, "SIGKILL")
  } catch (error) {
    if (error.code !== "ESRCH") throw error
  }
}

let browser: Browser
beforeAll(async () => void (browser = await launchChromium()))
afterAll(() => browser?.close())

describe.each(["codex", "claude"] as const)("with %s", (provider) => {
  const treeWith = (state: string) => [
    `${provider} docs: completed (reported)`,
    `${provider} flaky: ${state}`,
    `${provider} tests: ${state}`,
  ]

  async function growTree() {
    const sandbox = await scenes[provider].open()
    onTestFinished(sandbox.close)
    async function start() {
      const app = await startApp(browser, provider, sandbox)
      onTestFinished(async () => void (await app.end("SIGINT")))
      return app
    }
    const app = await start()
    await app.send(scenes[provider].prompt)
    await expect.poll(sandbox.model.open).toEqual(["flaky", "root", "tests"])
    await expect.poll(app.rows).toEqual(treeWith("running"))
    return { app, start, model: sandbox.model }
  }

  it("the Stop button ends the whole tree, and Ctrl-C leaves no process", async () => {
    const { app, model } = await growTree()
    expect(await app.page.locator("#tree li li").allTextContents()).toEqual([`${provider} flaky: running`])

    await app.page.getByRole("button", { name: "Stop" }).click()
    await expect.poll(() => app.page.locator("#stopped").textContent()).toBe("3 stopped, 0 unconfirmed")
    await expect.poll(app.rows).toEqual(treeWith("interrupted (reported)"))
    await expect.poll(app.answer).toMatch(/^interrupted/)
    await expect.poll(model.open).toEqual([])

    const processes = processTree(app.pid)
    expect(await app.end("SIGINT")).toEqual([0, null])
    await expect.poll(() => stillRunning(processes)).toEqual([])
  })

  it("a provider that dies ends its tree, and the next prompt resumes the thread", async () => {
    const { app } = await growTree()
    processTree(app.pid).slice(1).forEach(killIfAlive)
    await expect.poll(app.rows).toEqual(treeWith("interrupted (process_exited)"))
    await expect.poll(app.answer).toMatch(/^interrupted/)

    await app.send("Go on.")
    await expect.poll(app.answer).toBe("completed: Carrying on.")
  })

  it("a restart shows the tree, closes what was open, and resumes the thread", async () => {
    const { app, start } = await growTree()
    const processes = processTree(app.pid)
    await app.end("SIGKILL")
    await expect.poll(() => stillRunning(processes)).toEqual([])

    const again = await start()
    expect(again.printed).toContain("Recovered: flaky is cancelled (host_restarted)")
    await expect.poll(again.rows).toEqual(treeWith("cancelled (host_restarted)"))

    await again.send("Go on.")
    await expect.poll(again.answer).toBe("completed: Carrying on.")
    // The provider may have corrected how they ended.
    const rows = await again.rows()
    expect(rows).toHaveLength(3)
    expect(rows.join()).not.toMatch(/pending|running|waiting/)
  })
})
