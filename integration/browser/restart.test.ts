// `serve FOLDER --db` is killed and started again, and reads the same folder into the same store once more.

import { copyFileSync, mkdirSync, readFileSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { createRollcall } from "@agent-rollcall/core"
import { connectFeed } from "@agent-rollcall/feed/client"
import { replayPath } from "@agent-rollcall/node"
import Libsql from "libsql"
import { expect, it, onTestFinished } from "vitest"
import { WebSocket } from "ws"
import { builtInAdapters } from "../../packages/cli/src/providers.ts"
import { pathOf, start } from "./support/command.ts"
import { details, expectConnection, expectDetails, open, temporaryFile, useBrowser } from "./support/page.ts"

useBrowser()

function openCodeHome() {
  const path = temporaryFile("opencode/opencode.db")
  mkdirSync(dirname(path))
  const database = new Libsql(path)
  database.exec(`PRAGMA synchronous = OFF; ${readFileSync(pathOf("recordings/saved/opencode/database.sql"), "utf8")}`)
  database.close()
  return dirname(path)
}

function folderOf(...recordings) {
  const folder = dirname(temporaryFile("any"))
  for (const name of recordings)
    copyFileSync(pathOf(`recordings/${name}.jsonl`), join(folder, `${basename(name)}.jsonl`))
  return folder
}

const FOLDERS = {
  Codex: () => pathOf("recordings/saved/codex/v1-fail-then-followup"),
  "Claude Code": () => pathOf("recordings/saved/claude"),
  OpenCode: openCodeHome,
  Copilot: () => pathOf("recordings/saved/copilot"),
  Qwen: () => pathOf("recordings/saved/qwen/background"),
  Gemini: () => pathOf("recordings/saved/gemini/headless"),
  ACP: () => folderOf("acp/claude-background", "acp/grok-cancel", "acp/v1-sigkill"),
  Pi: () => folderOf("pi/nested", "pi/sigkill"),
}

/** By id, of a Rollcall or a client of the feed. */
async function factsOf(subagents, roots, source) {
  const facts = {}
  for (const { id, subagentCount, tree } of roots) facts[`root ${id}`] = [subagentCount, tree.usage, tree.costUsd]
  for (const { id, status, cause, run, usage, costUsd } of subagents)
    facts[id] = { status, cause, run, usage, costUsd, transcript: await source.transcript(id) }
  return facts
}

async function factsInFiles(folder) {
  const rollcall = createRollcall({ transcripts: true })
  await replayPath(rollcall, folder, { adapters: await builtInAdapters() })
  return factsOf(rollcall.list(), rollcall.roots(), rollcall)
}

async function factsServed(url) {
  const feed = connectFeed(url, { WebSocket, overview: true })
  onTestFinished(feed.close)
  await expect.poll(() => feed.getState().status).toBe("live")
  return factsOf(feed.getState().subagents, feed.getState().roots, feed)
}

it.each(Object.keys(FOLDERS))("%s: the open page comes back with the same children, counted once", async (name) => {
  const folder = FOLDERS[name]()
  const db = temporaryFile("tree.db")
  const serve = (...more) => start("serve", folder, "--db", db, ...more)
  const [first, expected] = await Promise.all([serve(), factsInFiles(folder)])
  const speaker = Object.keys(expected).find((id) => expected[id].transcript?.items.length > 0)
  const page = await open(`${first.url}#child=${encodeURIComponent(speaker)}`, {
    viewport: { width: 1280, height: 6000 },
  })
  const shown = () => page.locator(".totals, [role=treeitem]").allTextContents()
  await expect.poll(() => page.getByRole("treeitem").count()).toBe(Object.keys(expected).length)
  await details(page).locator(".items li").first().waitFor()
  const before = [await shown(), await details(page).textContent()]
  expect(await factsServed(first.url)).toEqual(expected)

  await first.kill()
  await expectConnection(page).toBe("Reconnecting")
  const second = await serve("--port", new URL(first.url).port)
  expect(await factsServed(second.url)).toEqual(expected)
  await expectConnection(page).toMatch(/Live|All ended/)
  await expect.poll(shown).toEqual(before[0])
  await expectDetails(page).toBe(before[1])
})
