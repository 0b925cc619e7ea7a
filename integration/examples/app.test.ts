// The example app in Chromium, over the real binaries and scripted models. A recording would not do: it cannot show
// that Stop ended the requests at the model, and the fake provider plays it whether or not a thread was resumed.

import { readFileSync } from "node:fs"
import { join } from "node:path"
import type { Browser } from "playwright-core"
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { launchChromium } from "../browser/support/chromium.ts"
import { agent, claudeSandbox, promptFor, say, shell } from "../live/support/claude.ts"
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

function starterOf(provider: string, sandbox) {
  onTestFinished(sandbox.close)
  return async () => {
    const app = await startApp(browser, provider, sandbox)
    onTestFinished(async () => {
      await app.end("SIGINT")
      expect(app.problems).toEqual([])
    })
    return app
  }
}

describe.each(["codex", "claude"] as const)("with %s", (provider) => {
  const treeWith = (state: string) => ["docs: completed (reported)", `flaky: ${state}`, `tests: ${state}`]

  async function growTree() {
    const sandbox = await scenes[provider].open()
    const start = starterOf(provider, sandbox)
    const app = await start()
    await app.send(scenes[provider].prompt)
    await expect.poll(sandbox.model.open).toEqual(["flaky", "root", "tests"])
    await expect.poll(app.rows).toEqual(treeWith("running"))
    return { app, start, model: sandbox.model }
  }

  it("the Stop button ends the whole tree, and Ctrl-C leaves no process", async () => {
    const { app, model } = await growTree()
    expect(await app.page.locator(".children .children .name").allTextContents()).toEqual(["flaky"])
    await expect.poll(() => app.text(".badge")).toBe("working")

    await app.stopRoot()
    await expect.poll(() => app.text("#notice")).toBe("3 stopped, 0 unconfirmed")
    await expect.poll(app.rows).toEqual(treeWith("interrupted (reported)"))
    await expect.poll(app.answer).toMatch(/^interrupted/)
    await expect.poll(model.open).toEqual([])
    await expect.poll(() => app.text(".badge")).toBe("idle")
    expect(await app.page.getByRole("button", { name: "Stop" }).count()).toBe(0)

    const processes = processTree(app.pid)
    expect(await app.end("SIGINT")).toEqual([0, null])
    await expect.poll(() => stillRunning(processes)).toEqual([])
  })

  it("a child's own Stop ends it and what is under it, and nothing else", async () => {
    const { app, model } = await growTree()
    await app.row("tests").getByRole("button", { name: "Stop" }).click()
    await expect.poll(app.rows).toEqual(treeWith("interrupted (reported)"))
    await expect.poll(model.open).toEqual(["root"])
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
    await expect.poll(() => again.text(".badge")).toBe("idle")
    await again.select("docs")
    await expect.poll(() => again.entries("#transcript")).toContain("assistant: Fine.")

    await again.send("Go on.")
    await expect.poll(again.answer).toBe("completed: Carrying on.")
    // The provider may have corrected how they ended.
    const rows = await again.rows()
    expect(rows).toHaveLength(3)
    expect(rows.join()).not.toMatch(/pending|running|waiting/)
  })
})

const MARKUP = '<img src=x onerror="missing()">'

function latch() {
  let open = () => {}
  const opened = new Promise<void>((resolve) => (open = resolve))
  return { open, wait: () => opened }
}

it("Codex: live text, a shell's Stop, a message, earlier runs and an estimate, which a restart keeps", async () => {
  const [begin, finish] = [latch(), latch()]
  const serve = (name: string) => `echo $$ >${name}; exec sleep 100`
  const leave = (name: string) => ({
    call: { name: "exec_command", arguments: JSON.stringify({ cmd: serve(name), yield_time_ms: 250 }) },
  })
  const sandbox = await scriptedCodex("v1", {
    root: [{ spawn: ["kid"] }, { text: "Delegated." }],
    kid: [
      leave("one"),
      leave("two"),
      { http: 400 },
      { text: `Mended ${MARKUP}`, after: begin.wait, pauses: finish.wait },
    ],
  })
  const running = () =>
    ["one", "two"].filter(
      (name) => stillRunning([Number(readFileSync(join(sandbox.options.cwd, name), "utf8"))]).length,
    )
  const start = starterOf("codex", sandbox)
  const app = await start()
  await app.send(`Delegate ${MARKUP}`)
  await expect.poll(app.rows).toEqual([expect.stringMatching(/: failed \(reported\)$/)])
  await expect.poll(app.shells).toEqual([`${serve("one")}: running`, `${serve("two")}: running`])
  await expect.poll(() => app.text(".badge")).toBe("monitoring")
  await expect.poll(running).toEqual(["one", "two"])

  await app.page.locator(".tasks li", { hasText: ">one" }).getByRole("button", { name: "Stop" }).click()
  await expect.poll(app.shells).toEqual([`${serve("one")}: interrupted (reported)`, `${serve("two")}: running`])
  await expect.poll(running).toEqual(["two"])

  await app.page.locator("#roots .name").click()
  await expect.poll(() => app.entries("#transcript")).toContain("user: Task kid: do the work.")
  await app.tell("Try again.")
  await expect.poll(() => app.entries("#runs")).toEqual([expect.stringMatching(/^Run 1 failed: .*Scripted HTTP 400/)])
  begin.open()
  await expect
    .poll(async () => (await app.entries("#transcript")).slice(-2))
    .toEqual(["user: Try again.", "writing: Mended "])
  expect(await app.text("#gap")).toBe("Not the whole transcript: still open.")
  await expect.poll(() => app.text(".badge")).toBe("working")
  await expect.poll(() => app.text(".children .cost")).toMatch(/^at least \$0\.\d+ estimated$/)

  finish.open()
  await expect.poll(async () => (await app.entries("#transcript")).at(-1)).toBe(`assistant: Mended ${MARKUP}`)
  await expect.poll(() => app.text("#gap")).toBe("That is all.")
  expect(await app.text(".title")).toBe(`codex: Delegate ${MARKUP}`)
  expect(await app.page.locator("img").count()).toBe(0)

  await app.stopRoot()
  await expect.poll(() => app.text(".badge")).toBe("idle")
  await expect.poll(running).toEqual([])
  // Each shell's result comes when it has ended.
  await expect.poll(() => app.page.locator("#transcript .label", { hasText: /error|output/ }).count()).toBe(2)
  await expect.poll(() => app.text("#gap")).toBe("That is all.")
  const shown = async ({ rows, shells, entries, text, page }: typeof app) => [
    await Promise.all([rows(), shells(), entries("#runs"), entries("#transcript"), text("#gap")]),
    await page.locator(".badge, .title, .answer, .cost").allTextContents(),
  ]
  const before = await shown(app)
  await app.end("SIGINT")
  await app.page.getByText("Not connected.").waitFor()

  const again = await start()
  await again.page.locator("#roots .name").click()
  await expect.poll(() => shown(again)).toEqual(before)
  expect(await again.page.getByLabel("Message").isVisible()).toBe(false)
})

it("Codex: names a model that has no price, and has no message box for a child that takes none", async () => {
  const app = await starterOf("codex", await scriptedCodex("v2", { root: [{ spawn: ["kid"] }, { wait: ["kid"] }] }))()
  await app.send("Delegate.")
  await expect.poll(app.answer).toBe("completed: root is done.")
  const unpriced = "cost unknown, no price for gpt-6.3-astra"
  await expect.poll(() => app.page.locator(".cost").allTextContents()).toEqual([unpriced, unpriced])
  await app.select("kid")
  await expect.poll(() => app.entries("#transcript")).toContain("assistant: kid is done.")
  expect(await app.page.getByLabel("Message").isVisible()).toBe(false)
})

it("Claude Code: a reported cost, a transcript and a shell's Stop", async () => {
  const sandbox = await claudeSandbox({
    root: [[agent("docs", "foreground")], [shell("sleep 100", "background")], [say("Done.")]],
    docs: [[say(MARKUP)]],
  })
  const app = await starterOf("claude", sandbox)()
  await app.send(promptFor("root"))
  await expect.poll(app.answer).toBe("completed: Done.")
  await expect.poll(() => app.text("#roots > li > .cost")).toMatch(/^\$0\.\d+ reported$/)
  await expect.poll(app.shells).toEqual(["sleep 100: running"])
  await expect.poll(() => app.text(".badge")).toBe("monitoring")

  await app.select("docs")
  await expect.poll(() => app.entries("#transcript")).toEqual([`user: ${promptFor("docs")}`, `assistant: ${MARKUP}`])
  expect(await app.page.getByLabel("Message").isVisible()).toBe(false)

  await app.page.locator(".tasks li").getByRole("button", { name: "Stop" }).click()
  await expect.poll(app.shells).toEqual(["sleep 100: interrupted (reported)"])
  await expect.poll(() => app.text(".badge")).toBe("idle")
})
