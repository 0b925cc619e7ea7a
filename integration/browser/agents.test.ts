// Stop from the page of `rollcall run --serve`, against the real agents and their scripted models.

import { spawn } from "node:child_process"
import { once } from "node:events"
import { createInterface } from "node:readline"
import { beforeAll, expect, it, onTestFinished } from "vitest"
import { commandLine, endlessClaude, endlessCodex, isFullGrown } from "../live/run/scenes.ts"
import { ensureLiveInstalled } from "../live/support/install.ts"
import { processTree, stillRunning } from "../live/support/processes.ts"
import { details, expectChildren, expectConnection, expectDetails, open, row, useBrowser } from "./support/page.ts"

beforeAll(ensureLiveInstalled, 900_000)
useBrowser()

async function runServed(provider, sandbox) {
  const options = { env: sandbox.options.env, stdio: ["ignore", "pipe", "ignore"] }
  const child = spawn(process.execPath, [...commandLine(provider, sandbox), "--serve"], options)
  const exited = once(child, "exit")
  onTestFinished(async () => {
    child.kill()
    await exited
    sandbox.close()
  })
  const [url] = await once(createInterface(child.stdout), "line")
  return { url, exited, pid: child.pid }
}

it.each([
  ["codex", () => endlessCodex("v2", 0)],
  ["claude", () => endlessClaude(0)],
])("stops a subtree of %s, and then its root", async (provider, opening) => {
  const sandbox = await opening()
  const { url, exited, pid } = await runServed(provider, sandbox)
  const page = await open(url)
  await expect.poll(() => isFullGrown(sandbox)).toBe(true)
  const processes = processTree(pid)
  await expectChildren(page).toEqual(["docs completed", "tests running", "flaky running", "bisect running"])
  await row(page, "docs").click()
  await expectDetails(page).toMatch(/It finished its work.*SaidThe docs are up to date/)

  await row(page, "flaky").click()
  await details(page).getByRole("button", { name: "Stop" }).click()
  await expectDetails(page).toMatch(/It was stopped on request.*Stopped 2 subagents/)
  await expectChildren(page).toEqual(["docs completed", "tests running", "flaky interrupted", "bisect interrupted"])
  await expect.poll(() => sandbox.model.open()).toEqual(["root", "tests"])

  await page.getByRole("treeitem").first().click()
  const stopRoot = page.getByRole("button", { name: "Stop this root" })
  await stopRoot.click()
  await expectDetails(page).toContain("Stop this root and 1 subagent?")
  await page.getByRole("button", { name: "Yes, stop" }).click()
  await exited
  await expectConnection(page).toBe("Ended")
  await expectDetails(page).toMatch(
    /Last turn: . interrupted It was stopped on request.*Stopped the root and 1 subagent/,
  )
  expect(await stopRoot.count()).toBe(0)
  for (const name of ["tests", "bisect"]) {
    await row(page, name).click()
    await expectDetails(page).toMatch(new RegExp(`${name}. interrupted It was stopped on request`))
    expect(await page.locator("#page").textContent()).not.toMatch(/still be at work|cannot be reached/)
  }
  await expect.poll(() => [sandbox.model.open(), stillRunning(processes)]).toEqual([[], []])
})
