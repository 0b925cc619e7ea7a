import { createHash } from "node:crypto"
import { cpSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { PassThrough, Readable } from "node:stream"
import { gzipSync } from "node:zlib"
import { codex } from "@agent-rollcall/codex-adapter"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { replay, replayPath } from "@agent-rollcall/node"
import { openRollcall } from "@agent-rollcall/store-sql"
import { declareSoleUserOfSqlite } from "@agent-rollcall/store-sql/internal/sole-user"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { zstd } from "../packages/node/test/transcript/zstd-frames.ts"
import { codex as frames, jsonl } from "../packages/cli/test/support.ts"
import { databases } from "../packages/store-sql/test/databases.ts"
import { call, report, root, say, shell, spawn, turn } from "../packages/store-sql/test/provider.ts"
import { audit } from "./store/audit.ts"
import { sampleOf } from "../checks/long.ts"
import { builtIn as adapters } from "./support/adapters.ts"
import { removeDatabases } from "../checks/systems.ts"

// It spares each of the many hosts here a process of its own.
declareSoleUserOfSqlite()

const PATIENCE = { timeout: 20_000 }
/** Each has a child that runs twice, and no times by which to tell a repeat. */
const RESUMED = ["recordings/opencode/child-resumed.jsonl", "recordings/acp/v1-follow-up.jsonl"]
const SESSIONS = ["recordings/saved/codex/v2-followup", "recordings/saved/claude/send-message-resume"]

const read = (rollcall, input, options = {}) =>
  typeof input === "string"
    ? replayPath(rollcall, input, { adapters, ...options })
    : replay(rollcall, input, { adapters, ...options })

const piped = (bytes) => Readable.from([bytes.subarray(0, 100), bytes.subarray(100)])
const startOf = (bytes, share) => bytes.subarray(0, Math.floor(bytes.length * share))
const byId = (subagents) => Object.fromEntries(subagents.map((subagent) => [subagent.id, subagent]))
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".jsonl"))

async function inMemory(input) {
  const rollcall = createRollcall()
  await read(rollcall, input)
  expect(rollcall.list()).not.toEqual([])
  return byId(rollcall.list())
}

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-replay-"))
  onTestFinished(() => removeDatabases(folder))
  return folder
}

describe.each(databases)("$name", { timeout: 120_000 }, ({ fresh, query }) => {
  function newStore() {
    const database = fresh()
    /** One life of a host. Gives the store's log and records after it. */
    async function host(work, options = {}) {
      const rollcall = await openRollcall({ ...database, ...options })
      await work(rollcall).finally(rollcall.close)
      return audit(database, [])
    }
    const take = (...inputs) =>
      host(async (rollcall) => {
        for (const input of inputs) await read(rollcall, input)
      })
    return { database, host, take }
  }

  test.each(sampleOf(["acp", "claude", "codex", "opencode", "recorded", "resumed", "saved"], 3))(
    "recordings/%s changes nothing the second time, in the same host or in the next",
    async (name) => {
      const { database, host, take } = newStore()
      const marks = () => query(database, `SELECT sum(length(marks)) AS length FROM ${database.tablePrefix}marks`)
      const path = `recordings/${name}`
      const first = await host(async (rollcall) => {
        await read(rollcall, path)
        const once = await rollcall.store.view()
        await read(rollcall, path)
        expect(await rollcall.store.view()).toEqual(once)
      })
      expect(first.subagents).not.toEqual([])
      const kept = await marks()
      expect([await take(path), await marks()]).toEqual([first, kept])
    },
  )

  test.each(sampleOf(RESUMED, 2))(
    "%s is the same in a folder, by pipe, compressed, with CRLF, or cut short",
    async (path) => {
      const { take } = newStore()
      const [bytes, folder] = [readFileSync(path), scratch()]
      writeFileSync(join(folder, "copy.jsonl.gz"), gzipSync(bytes))
      writeFileSync(join(folder, "copy.jsonl.zst"), zstd(bytes))
      const first = await take(path)
      expect(byId(first.subagents)).toEqual(await inMemory(path))
      const windows = Buffer.from(bytes.toString().replaceAll("\n", "\r\n"), "utf16le")
      for (const form of [folder, piped(bytes), windows, startOf(bytes, 0.7)]) expect(await take(form)).toEqual(first)
    },
  )

  test.each([
    ...RESUMED,
    "recordings/claude/sigkill-background.jsonl",
    "recordings/demo/codex-end-before-registration.jsonl",
  ])("%s, read each time that it has grown, ends as if it were read once", async (path) => {
    const { take } = newStore()
    const bytes = readFileSync(path)
    for (const share of [0.3, 0.45, 0.6, 0.7, 0.8, 0.9]) await take(startOf(bytes, share))
    expect(byId((await take(bytes)).subagents)).toEqual(await inMemory(path))
  })

  /** All that is known besides the log, as a Rollcall or a store gives it. */
  async function panelOf(source, roots, subagents) {
    const transcripts = await Promise.all(subagents.map(async ({ id }) => [id, await source.transcript(id)]))
    return [byId(subagents), byId(roots), byId(await source.tasks()), Object.fromEntries(transcripts)]
  }

  async function expectSameAsWhole(inputs, options = {}) {
    const { host } = newStore()
    const asked = { transcripts: true, prices: () => ({ input: 1, output: 2 }) }
    const whole = createRollcall(asked)
    await read(whole, inputs.at(-1), options)
    let stored
    const take = (input) =>
      host(async (rollcall) => {
        const { store } = rollcall
        await read(rollcall, input, options)
        stored = await panelOf(store, (await store.queryRoots()).roots, (await store.view()).subagents)
      }, asked)
    let last
    for (const input of inputs) last = await take(input)
    const expected = await panelOf(whole, whole.roots(), whole.list())
    expect(stored).toEqual(expected)
    expect([await take(inputs.at(-1)), stored]).toEqual([last, expected])
    return whole
  }

  test("tasks, earlier runs, costs and transcripts end as in one replay, wherever the input was cut", async () => {
    const again = (signal) => ({ ...signal, run: { key: "t2", sorts: true } })
    const lines = [
      [root(), turn()],
      spawn("a"),
      shell("root", "watch"),
      [say("a", "m1"), { ...call("a", "m1", 10), costUsd: 0.5, model: "m" }],
      shell("a", "build"),
      report("a", "failed", { error: "No." }),
      report("root"),
      shell("a", "build", "completed"),
      again(turn("a")),
      again(say("a", "m2")),
      again(report("a")),
    ].map((signals, at) => `${JSON.stringify({ at: 1000 + at, signals: [signals].flat() })}\n`)
    const translate = ({ at, signals }) => ({ at, signals, threadId: signals[0].id })
    const timed = { name: "test", detect: () => true, open: () => ({ translate }) }
    const inputs = lines.map((_, index) => Buffer.from(lines.slice(0, index + 1).join("")))
    const whole = await expectSameAsWhole(inputs, { adapters: [timed] })
    expect([whole.tasks().length, whole.get("a").earlierRuns.length, whole.get("a").costUsd]).toEqual([2, 1, 0.5])
  })

  test.each(
    sampleOf([...RESUMED, "recordings/claude/child-own-shell.jsonl", "recordings/claude/background-bash.jsonl"], 1),
  )("%s leaves the same roots, tasks and transcripts when it is read as it grows", async (path) => {
    const bytes = readFileSync(path)
    await expectSameAsWhole([0.3, 0.5, 0.7, 0.9, 1].map((share) => startOf(bytes, share)))
  })

  test("a line that stays torn when the input grows still leaves a transcript incomplete", async () => {
    const lines = readFileSync(RESUMED[0]!, "utf8").split("\n")
    const middle = Math.floor(lines.length * 0.3)
    const torn = [...lines.slice(0, middle), '{"type":"message.part'].join("\n")
    const whole = await expectSameAsWhole(
      [torn, [torn, ...lines.slice(middle)].join("\n")].map((text) => Buffer.from(text)),
    )
    expect((await whole.transcript(whole.list()[0].id)).incompleteReason).toBe("partly_reported")
  })

  test("frames that come before their root are marked once", async () => {
    const { database, take } = newStore()
    const marks = () => query(database, `SELECT sum(length(marks)) AS length FROM ${database.tablePrefix}marks`)
    const input = Buffer.from(jsonl([frames.end("a"), frames.end("root"), frames.root(), frames.spawn("root", "a")]))
    const first = [await take(input), await marks()]
    expect([await take(input), await marks()]).toEqual(first)
  })

  test("a folder that has gained a file adds only that", async () => {
    const { take } = newStore()
    const folder = scratch()
    cpSync(RESUMED[0]!, join(folder, "b.jsonl"))
    const { log } = await take(folder)
    cpSync(RESUMED[1]!, join(folder, "a.jsonl"))
    const after = await take(folder)
    expect(new Set(after.log.slice(log.length).map(({ subagent }) => subagent.provider))).toEqual(new Set(["acp"]))
    expect(byId(after.subagents)).toEqual(await inMemory(folder))
  })

  test.each(sampleOf(SESSIONS, 2))("%s may grow, and its files then come by pipe", async (path) => {
    const { take } = newStore()
    const folder = scratch()
    cpSync(path, folder, { recursive: true })
    const files = filesIn(path).map((name) => ({ name, bytes: readFileSync(join(path, name)) }))
    for (const { name, bytes } of files) writeFileSync(join(folder, name), startOf(bytes, 0.8))
    await take(folder)
    const whole = await take(path)
    expect(byId(whole.subagents)).toEqual(await inMemory(path))
    for (const { bytes } of files) expect(await take(piped(bytes))).toEqual(whole)
  })

  test.each(sampleOf(SESSIONS, 2))("%s may gain a child's file after its parent's was read alone", async (path) => {
    const { take } = newStore()
    const [rootFile] = filesIn(path).toSorted((a, b) => a.length - b.length || a.localeCompare(b))
    const alone = await take(readFileSync(join(path, rootFile!)))
    // The parent's file alone may tell which turn began a run, and when it heard of the end.
    const own = (records) =>
      byId(Object.values(records).map((each) => ({ ...each, rootTurnId: null, lastActivityAt: null })))
    expect(own(alone.subagents)).not.toEqual(own(await inMemory(path)))
    const whole = await take(path)
    expect(own(whole.subagents)).toEqual(own(await inMemory(path)))
    expect(await take(path)).toEqual(whole)
  })

  test("the agents of a workflow are listed when their files turn up after their root's", async () => {
    const { take } = newStore()
    const path = "recordings/saved/claude/workflow"
    const [rootFile] = filesIn(path).toSorted((a, b) => a.length - b.length)
    const [workflow, ...others] = (await take(readFileSync(join(path, rootFile!)))).subagents
    expect(others).toEqual([])
    const whole = await take(path)
    expect(whole.subagents.map(({ parentId }) => parentId)).toEqual([null, workflow.id, workflow.id])
    expect(await take(path)).toEqual(whole)
  })

  test("a pipe that repeats a recording shows what it adds before it ends", async () => {
    const { host, take } = newStore()
    const known = Buffer.from(jsonl([frames.root(), frames.spawn("root", "a"), frames.end("a")]))
    const { log } = await take(known)
    const after = await host(async (rollcall) => {
      const pipe = new PassThrough()
      const reading = read(rollcall, pipe)
      pipe.write(known)
      pipe.write(jsonl([frames.spawn("root", "b")]))
      await vi.waitFor(async () => expect(await rollcall.store.get("b")).toMatchObject({ endedAt: null }), PATIENCE)
      pipe.end()
      await reading
    })
    expect(after.log.slice(log.length).map(({ subagent }) => subagent.id)).toEqual(["b", "b"])
  })

  test("a replay does not end a child that has since been resumed live", async () => {
    const { database, host, take } = newStore()
    const known = Buffer.from(jsonl([frames.root(), frames.spawn("root", "a")]))
    await take(known)
    await host(async (rollcall) => {
      const turn = { id: "next", items: [], status: "inProgress", error: null }
      const live = rollcall.attach(codex)
      for (const frame of [frames.root(), { method: "turn/started", params: { threadId: "a", turn } }]) live.push(frame)
      await rollcall.flush()
      const before = await audit(database, [])
      expect(before.subagents).toMatchObject([{ status: "running" }])
      await read(rollcall, known)
      expect(await take(known)).toEqual(before)
    })
  })

  test.each([
    ["the host that pruned it", true],
    ["the next host", false],
  ])("after a prune, a replay is new once more to %s", async (_, isSameHost) => {
    const database = fresh()
    async function replayThen(andThen = async (_rollcall) => {}) {
      const rollcall = await openRollcall(database)
      await read(rollcall, RESUMED[0])
      await andThen(rollcall)
      return rollcall.store.view().finally(rollcall.close)
    }
    await replayThen(async (rollcall) => {
      expect(await rollcall.store.prune({ olderThanMs: 0 })).toHaveLength(1)
      if (isSameHost) await read(rollcall, RESUMED[0])
      expect((await rollcall.store.view()).subagents).toHaveLength(isSameHost ? 1 : 0)
    })
    const again = await replayThen()
    expect(byId(again.subagents)).toEqual(await inMemory(RESUMED[0]))
    expect(await replayThen()).toEqual(again)
  })

  test.each([
    ["its final newline", (bytes) => bytes],
    ["no final newline", (bytes) => bytes.subarray(0, -1)],
  ])("the digest of a file with %s counts in every form, and when the file has grown", async (_, asStored) => {
    const { host, take } = newStore()
    const bytes = readFileSync(RESUMED[0]!)
    const folder = scratch()
    writeFileSync(join(folder, "copy.jsonl"), bytes)
    // As version 1 did it: the frames leave no marks.
    const first = await host(async ({ store, ...unmarking }) => {
      await read(unmarking, bytes)
      const digest = createHash("sha256").update(asStored(bytes)).digest("hex")
      await store.markReplayed(digest, [unmarking.list()[0].rootId])
    })
    for (const form of [RESUMED[0], folder, piped(bytes), piped(gzipSync(bytes)), piped(zstd(bytes))])
      expect(await take(form)).toEqual(first)

    const more = jsonl([
      { type: "session.created", properties: { info: { id: "late", parentID: first.subagents[0].rootId } } },
    ])
    const after = await host(async (rollcall) => {
      const pipe = new PassThrough()
      const reading = read(rollcall, pipe)
      pipe.write(Buffer.concat([bytes, Buffer.from(more)]))
      await vi.waitFor(async () => expect(await rollcall.store.get("late")).toBeDefined(), PATIENCE)
      pipe.end()
      await reading
    })
    expect(after.log.slice(first.log.length).map(({ subagent }) => subagent.id)).toEqual(["late", "late"])
  })

  test("a child that nobody follows any more stays open, and is lost after a quarter of an hour", async () => {
    const clock = manualClock(Date.now())
    const folder = scratch()
    const path = "recordings/saved/claude/sigkill-background"
    cpSync(path, folder, { recursive: true })
    await newStore().host(
      async (rollcall) => {
        const leave = new AbortController()
        const following = read(rollcall, folder, { follow: true, signal: leave.signal })
        const statuses = async () => (await rollcall.store.view()).subagents.map(({ status }) => status)
        await vi.waitFor(async () => expect(await statuses()).toEqual(["running"]), PATIENCE)
        leave.abort()
        await following
        expect(await statuses()).toEqual(["running"])
        clock.advance(15 * 60_000)
        await rollcall.flush()
        expect(await statuses()).toEqual(["unknown"])
      },
      { clock },
    )
  })
})
