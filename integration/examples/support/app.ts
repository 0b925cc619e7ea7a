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
  try {
    await expect.poll(() => printed).toMatch(/Open \S+\n/)
    await page.goto(/Open (\S+)/.exec(printed)![1]!)
    await page.getByLabel("Provider").selectOption(provider)
  } catch (error) {
    await end("SIGKILL")
    throw error
  }
  return {
    pid: app.pid!,
    page,
    printed,
    end,
    async send(prompt: string) {
      await page.getByLabel("Prompt").fill(prompt)
      await page.getByRole("button", { name: "Send" }).click()
    },
    answer: () => page.locator("#answer").textContent(),
    rows: async () => (await page.locator("#tree span").allTextContents()).sort(),
  }
}
