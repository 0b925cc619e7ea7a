// Files that are missing, cannot be read, or belong to another session.

import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { claude } from "@agent-rollcall/claude-adapter"
import type { Adapter } from "@agent-rollcall/core"
import { listSessions, type PathProblem, replay } from "@agent-rollcall/node"
import { describe, expect, test } from "vitest"
import { rollcall as command } from "../packages/cli/test/support.ts"
import { damagedZstd, zstdBomb } from "../packages/node/test/transcript/zstd-frames.ts"
import {
  adapters,
  CLAUDE,
  CODEX,
  copyHome,
  followed,
  PATIENTLY,
  read,
  rowsOf,
  watch,
  write,
} from "./support/saved-home.ts"
import { isLong } from "../checks/long.ts"

const NEW_FORMAT = '{"kind":"header","version":99}\n'
const BAD = Object.entries({
  damaged: damagedZstd(),
  binary: Buffer.from([1, 2, 3, 0, 0, 4]),
  "a bomb": zstdBomb(1000),
  "nested too deep": '{"a":'.repeat(20_000),
  "not JSON": "Notes.\n",
  "in a new format": NEW_FORMAT,
})
const OTHER_SESSION = "99999999-2222-4333-8444-555555555555"
const rolloutBeside = (path: string, id: string) => join(dirname(path), `rollout-2026-12-25T04-47-13-${id}.jsonl`)

describe.each([CODEX, CLAUDE])("$sample", ({ sample, root, child, grandchild }) => {
  test.each([
    [child, root],
    [grandchild, child],
  ])("says that the file of %s is missing", async (id, parentId) => {
    const { home, fileOf } = copyHome(sample)
    fs.rmSync(fileOf(id))
    for (const path of [home, fileOf(root)]) {
      const { subagents, diagnostics, problems, total } = await read(path)
      expect(diagnostics).toMatchObject([
        { code: "missing_file", file: fileOf(parentId), message: expect.stringContaining(id) },
      ])
      expect(subagents.find((each) => each.id === id)?.usage.complete).toBe(false)
      expect([problems, total.complete]).toEqual([[], false])
    }
  })

  test("keeps a grandchild in its session when its parent's file is missing", async () => {
    const { home, fileOf } = copyHome(sample)
    fs.rmSync(fileOf(child))
    expect((await read(fileOf(root))).subagents.map(({ id }) => id)).toEqual([child, grandchild])
    const env = { CODEX_HOME: home, CLAUDE_CONFIG_DIR: home }
    expect(await listSessions({ adapters, env })).toMatchObject([{ id: root, subagents: 1 }])
  })

  test("the command prints that, and succeeds", async () => {
    const { fileOf } = copyHome(sample)
    fs.rmSync(fileOf(grandchild))
    expect(await command(["replay", fileOf(root)])).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(`:\\d+: The file of the subagent "${grandchild}" is missing`),
    })
  })

  test("a stream says that it has no child's file", async () => {
    const { rollcall, diagnostics } = watch()
    await replay(rollcall, fs.readFileSync(copyHome(sample).fileOf(root)), { adapters })
    expect(diagnostics).toMatchObject([{ code: "missing_file", message: expect.stringContaining("A stream") }])
  })

  test("a child that is asked for alone does not miss its ancestors", async () => {
    expect((await read(copyHome(sample).fileOf(grandchild))).diagnostics).toEqual([])
  })

  test.each(BAD)("names a child's file that is %s", async (_, content) => {
    const { fileOf } = copyHome(sample)
    const path = write(fileOf(grandchild), content)
    const { subagents, diagnostics, problems, total } = await read(fileOf(root))
    expect(diagnostics[0]).toMatchObject({ code: "missing_file", message: expect.stringContaining("cannot be read") })
    expect([...problems.map(({ path }) => path), ...diagnostics.slice(1).map(({ file }) => file)]).toEqual([path])
    expect([subagents.length, total.complete]).toEqual([2, false])
  })

  test.runIf(isLong)(
    "following waits for the writers to pause before it misses a file",
    { timeout: 30_000 },
    async () => {
      const { fileOf } = copyHome(sample)
      fs.rmSync(fileOf(grandchild))
      const { diagnostics } = followed(fileOf(root))
      await expect.poll(() => diagnostics, PATIENTLY).toMatchObject([{ code: "missing_file" }])
    },
  )

  test(
    "following says nothing of a file that is half written, and names one that stays bad",
    { timeout: 30_000 },
    async () => {
      const { home, fileOf } = copyHome(sample)
      const text = fs.readFileSync(fileOf(grandchild), "utf8")
      write(fileOf(grandchild), text.slice(0, 40))
      const { rollcall, diagnostics, problems } = followed(home)
      await expect.poll(() => rollcall.list(), PATIENTLY).toHaveLength(2)
      fs.appendFileSync(fileOf(grandchild), text.slice(40))
      const path = write(join(dirname(fileOf(root)), "late.jsonl"), damagedZstd())
      fs.utimesSync(path, 1000, 1000)
      await expect.poll(() => rollcall.get(grandchild)?.usage.inputTokens, PATIENTLY).toBeGreaterThan(0)
      await expect.poll(() => problems, PATIENTLY).toMatchObject([{ path }])
      expect(diagnostics).toEqual([])
    },
  )

  test("the list of sessions names a child's file in a new format", async () => {
    const { home, fileOf } = copyHome(sample)
    const path = write(fileOf(grandchild), NEW_FORMAT)
    const problems: Array<PathProblem> = []
    const env = { CODEX_HOME: home, CLAUDE_CONFIG_DIR: home }
    expect(await listSessions({ adapters, env, onProblem: (each) => problems.push(each) })).toMatchObject([
      { id: root },
    ])
    expect(problems).toEqual([{ path, message: expect.stringContaining("format is not known") }])
  })
})

describe.each([
  {
    ...CODEX,
    foreign: (root: string) => [
      rolloutBeside(root, "019eb5e8-e680-7000-8000-000000000001"),
      rolloutBeside(root, "01a2ffff-0000-7000-8000-000000000002"),
      join(dirname(root), `../../../2025/05/01/rollout-2025-05-01T10-00-00-${OTHER_SESSION}.jsonl`),
    ],
    doubtful: (root: string) => rolloutBeside(root, "01a2ab86-4790-7000-8000-000000000003"),
  },
  {
    ...CLAUDE,
    foreign: (root: string) => [
      join(dirname(root), `${OTHER_SESSION}.jsonl`),
      join(dirname(root), OTHER_SESSION, "subagents/agent-a1.jsonl"),
      join(dirname(root), "../-other", OTHER_SESSION, "subagents/agent-a2.jsonl"),
    ],
    doubtful: (root: string) => join(dirname(root), "agent-a3.jsonl"),
  },
])("beside $sample", ({ sample, root, foreign, doubtful }) => {
  test.each(BAD)("another session's file that is %s changes nothing", async (_, content) => {
    const { home, fileOf } = copyHome(sample)
    const expected = await read(home)
    for (const path of foreign(fileOf(root))) write(path, content)
    expect(await read(fileOf(root))).toEqual(expected)
    expect(await read(home, { root })).toEqual(expected)
  })

  test.skipIf(process.platform === "win32")("nor does a link that leads nowhere, also when followed", async () => {
    const { fileOf } = copyHome(sample)
    for (const path of foreign(fileOf(root))) {
      fs.rmSync(write(path, ""))
      fs.symlinkSync("nowhere", path)
    }
    expect(await read(fileOf(root))).toMatchObject({ diagnostics: [], problems: [] })
    const { rollcall, stop } = followed(fileOf(root))
    await expect.poll(() => rollcall.list(), PATIENTLY).toHaveLength(2)
    expect(await stop()).toMatchObject({ problems: [] })
  })

  test.each(BAD)("a file that is %s, and may be a child's, is told of but is no failure", async (_, content) => {
    const { fileOf } = copyHome(sample)
    const file = write(doubtful(fileOf(root)), content)
    const { subagents, diagnostics, problems } = await read(fileOf(root))
    expect(diagnostics).toMatchObject([{ code: "unlisted_child", file, message: expect.stringContaining("may hold") }])
    expect([subagents.length, problems]).toEqual([2, []])
  })

  test("a home tells of such a file in a new format", async () => {
    const { home, fileOf } = copyHome(sample)
    const file = write(doubtful(fileOf(root)), NEW_FORMAT)
    expect(await read(home)).toMatchObject({ diagnostics: [{ code: "unlisted_child", file }], problems: [] })
  })
})

test("a file in a new format among a Claude session's subagents is surely a child's", async () => {
  const { fileOf } = copyHome(CLAUDE.sample)
  const file = write(join(dirname(fileOf(CLAUDE.child)), "agent-a9.jsonl"), NEW_FORMAT)
  const { diagnostics, total } = await read(fileOf(CLAUDE.root))
  expect(diagnostics).toMatchObject([
    { code: "unlisted_child", file, message: expect.stringContaining("missing from") },
  ])
  expect(total.complete).toBe(false)
})

describe("a child's file whose rows register nobody", () => {
  function addMuteChild() {
    const { fileOf } = copyHome(CLAUDE.sample)
    const { sessionId, timestamp } = JSON.parse(rowsOf(fileOf(CLAUDE.child))[0] ?? "")
    const agentId = "a0123456789abcdef"
    const row = { parentUuid: null, isSidechain: true, sessionId, agentId, type: "utterance", timestamp }
    const file = write(join(dirname(fileOf(CLAUDE.child)), `agent-${agentId}.jsonl`), `${JSON.stringify(row)}\n`)
    return { root: fileOf(CLAUDE.root), file, agentId }
  }

  /** Its readers make nothing of that file. */
  const ignoring = (agentId: string, isInternal: boolean): Adapter => ({
    ...claude,
    saved: claude.saved && {
      ...claude.saved,
      identify(head, path) {
        const thread = claude.saved?.identify(head, path)
        return thread?.id === agentId ? { ...thread, isInternal } : thread
      },
      open(memory, files) {
        const readerFor = claude.saved?.open(memory, files)
        const mute = { opening: [], translate: () => ({ threadId: agentId, signals: [] }) }
        return (file) => (file.id === agentId ? mute : (readerFor?.(file) ?? mute))
      },
    },
  })

  test("is told of", async () => {
    const { root, file, agentId } = addMuteChild()
    const { diagnostics, total } = await read(root, { adapters: [ignoring(agentId, false)] })
    expect(diagnostics).toMatchObject([{ code: "unlisted_child", file, message: expect.stringContaining(agentId) }])
    expect(total.complete).toBe(false)
  })

  test("unless the provider made it for itself", async () => {
    const { root, agentId } = addMuteChild()
    expect((await read(root, { adapters: [ignoring(agentId, true)] })).diagnostics).toEqual([])
  })
})
