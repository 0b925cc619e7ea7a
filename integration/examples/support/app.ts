// The example app as a process, and its page as a user sees it.

import { spawn } from "node:child_process"
import { once } from "node:events"
import { delimiter, dirname, join } from "node:path"
import type { Browser } from "playwright-core"
import { expect, inject } from "vitest"
import type { Sandbox } from "../../live/run/scenes.ts"

/** The app finds the sandbox's binary on its PATH, and hands on the sandbox's environment, which is all that it has. */
export async function startApp(browser: Browser, provider: string, { options: { bin, cwd, env } }: Sandbox) {
  const app = spawn(process.execPath, ["--import", "tsx", "app/main.ts", cwd, join(cwd, "..", "chats.db")], {
    cwd: inject("examples"),
    env: { ...env, PATH: [dirname(bin), env.PATH].join(delimiter) },
    stdio: ["ignore", "pipe", "inherit"],
  })
  const exited = once(app, "exit")
  let printed = ""
  app.stdout.on("data", (chunk) => (printed += chunk))
  const end = (signal: NodeJS.Signals) => (app.kill(signal), exited)
  const page = await browser.newPage()
  const problems: Array<string> = []
  page.on("pageerror", ({ message }) => problems.push(message))
  try {
    await expect.poll(() => printed).toMatch(/Open \S+\n/)
    await page.goto(/Open (\S+)/.exec(printed)![1]!)
    await page.getByLabel("Provider").selectOption(provider)
  } catch (error) {
    await end("SIGKILL")
    throw error
  }
  const linesOf = (rows: string, parts: string) =>
    page
      .locator(rows)
      .evaluateAll(
        (all, selector) =>
          all.map((each) => [...each.querySelectorAll(selector)].map((part) => part.textContent).join(": ")),
        parts,
      )
  const row = (name: string) => page.locator("#roots p", { has: page.getByRole("button", { name, exact: true }) })
  return {
    pid: app.pid!,
    page,
    printed,
    end,
    async send(prompt: string) {
      await page.getByLabel("Prompt").fill(prompt)
      await page.getByRole("button", { name: "Send" }).click()
    },
    async tell(text: string) {
      await page.getByLabel("Message").fill(text)
      await page.getByRole("button", { name: "Tell it" }).click()
    },
    problems,
    row,
    select: (name: string) => page.getByRole("button", { name, exact: true }).click(),
    stopRoot: () => page.locator("h2").getByRole("button", { name: "Stop" }).click(),
    text: (selector: string) => page.locator(selector).textContent(),
    answer: () => page.locator(".answer").textContent(),
    rows: () => linesOf("#roots p:has(.name)", ".name, .status").then((lines) => lines.sort()),
    shells: () => linesOf(".tasks li", ".description, .status"),
    entries: (list: "#runs" | "#transcript") => linesOf(`${list} li`, ".label, .text"),
  }
}
