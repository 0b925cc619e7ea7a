// A Claude session that enters a worktree goes on under another project's folder.

import * as fs from "node:fs"
import { dirname, relative } from "node:path"
import { listSessions } from "@agent-rollcall/node"
import { expect, test } from "vitest"
import { damagedZstd } from "../packages/node/test/transcript/zstd-frames.ts"
import { adapters, CLAUDE, copyHome, followed, PATIENTLY, read, rowsOf, write } from "./support/saved-home.ts"

const inWorktree = (path: string) => path.replace("-demo-project", "-demo-project--claude-worktrees-side")

async function resumedSession() {
  const { home, fileOf } = copyHome("claude/send-message-resume")
  const expected = await read(home)
  const [{ id = "", rootId = "" } = {}] = expected.subagents
  expect(expected.subagents).toMatchObject([{ run: 2, usage: { inputTokens: 61_000, complete: true } }])
  const rows = rowsOf(fileOf(id))
  const secondRun = rows.findIndex((row) => row.includes('"stop_reason":"end_turn"')) + 1
  return { home, expected, id, root: fileOf(rootId), child: fileOf(id), rows, secondRun }
}

test("children under another project are found from the root's file, its project and its home", async () => {
  const { home, fileOf } = copyHome(CLAUDE.sample)
  const expected = await read(home)
  const [root, folder] = [fileOf(CLAUDE.root), dirname(fileOf(CLAUDE.child))]
  fs.cpSync(folder, inWorktree(folder), { recursive: true })
  fs.rmSync(folder, { recursive: true })
  for (const path of [root, relative("", root), dirname(root), home]) expect(await read(path)).toEqual(expected)
})

test("a child's file that is split anywhere, with or without an overlap, counts once", async () => {
  const { expected, root, child, rows } = await resumedSession()
  for (let cut = 1; cut < rows.length - 1; cut++) {
    for (const from of [cut, cut - 1, 0]) {
      const second = rows.slice(from).join("")
      if (!second.includes('"parentUuid"')) continue
      write(child, rows.slice(0, cut).join(""))
      write(inWorktree(child), second.replaceAll('"cwd":"', '"cwd":"/side'))
      expect(await read(root), `${cut} ${from}`).toEqual(expected)
    }
  }
})

test("a child may leave for a worktree and come back", async () => {
  const { home, expected, root, child, rows, secondRun } = await resumedSession()
  const away = rows.findIndex((row) => row.includes('"type":"assistant"'))
  write(child, [...rows.slice(0, away), ...rows.slice(secondRun)].join(""))
  write(inWorktree(child), rows.slice(away, secondRun).join(""))
  for (const path of [root, home]) expect(await read(path)).toEqual(expected)
  expect((await read(inWorktree(child))).subagents).toMatchObject([{ run: 2, usage: expected.subagents[0]?.usage }])
  expect(await listSessions({ adapters, env: { CLAUDE_CONFIG_DIR: home }, provider: "claude" })).toMatchObject([
    { path: root, subagents: 1 },
  ])
})

test("the root's file may be split too", async () => {
  const { home, expected, root } = await resumedSession()
  const rows = rowsOf(root)
  const cut = rows.findIndex((row) => row.includes('"tool_result"'))
  write(root, rows.slice(0, cut).join(""))
  write(inWorktree(root), rows.slice(cut).join(""))
  for (const path of [root, inWorktree(root), home]) expect(await read(path)).toEqual(expected)
})

test("a part that cannot be read leaves the usage incomplete", async () => {
  const { root, child, rows, secondRun } = await resumedSession()
  write(child, rows.slice(0, secondRun).join(""))
  const path = write(inWorktree(child), damagedZstd())
  expect(await read(root)).toMatchObject({ subagents: [{ usage: { complete: false } }], problems: [{ path }] })
})

test.each([
  ["goes on in a second part", (rows: Array<string>, secondRun: number) => rows.slice(secondRun - 2), false],
  ["is copied, and goes on", (rows: Array<string>) => rows, false],
  ["is moved, and goes on", (rows: Array<string>) => rows, true],
])("a followed child %s", { timeout: 40_000 }, async (_, secondPart, isMoved) => {
  const { expected, id, root, child, rows, secondRun } = await resumedSession()
  write(child, rows.slice(0, secondRun).join(""))
  const rootRows = rowsOf(root)
  write(root, rootRows.slice(0, rootRows.findIndex((row) => row.includes(id)) + 1).join(""))
  const { rollcall, items, diagnostics } = followed(root)
  await expect.poll(() => rollcall.get(id), PATIENTLY).toMatchObject({ status: "completed", run: 1 })
  if (isMoved) fs.rmSync(child)
  write(inWorktree(child), secondPart(rows, secondRun).join(""))
  await expect.poll(() => rollcall.get(id), PATIENTLY).toMatchObject({ run: 2, usage: expected.subagents[0]?.usage })
  expect({ items, diagnostics }).toEqual({ items: expected.items, diagnostics: [] })
})
