import { readdirSync, utimesSync } from "node:fs"
import { join } from "node:path"
import { codex } from "@agent-rollcall/codex-adapter"
import { listSessions, replayPath } from "@agent-rollcall/node"
import { expect, onTestFinished, test } from "vitest"
import { setUp, VERSIONS } from "./harness.ts"

const PATIENTLY = { timeout: 20_000 }

test.each(VERSIONS)(
  "what Codex %s has compressed reads as before, and is followed when it goes on",
  async (version) => {
    const { spawn, watch, options, model, exactUsage } = await setUp(version, {
      root: [{ spawn: ["early"] }, { wait: ["early"] }, { text: "One." }, { spawn: ["late"] }, { wait: ["late"] }],
      early: [{ shell: "seq 20000" }, { text: "Early.", after: 200 }],
      late: [{ text: "Late.", after: 200 }],
    })
    const home = options.env.CODEX_HOME ?? ""
    const files = () =>
      readdirSync(join(home, "sessions"), { recursive: true, encoding: "utf8" })
        .filter((name) => name.includes(".jsonl"))
        .map((name) => join(home, "sessions", name))
    async function read(path: string) {
      const { rollcall, diagnostics } = watch()
      const { problems } = await replayPath(rollcall, path, { adapters: [codex] })
      return { subagents: rollcall.list(), diagnostics, problems }
    }

    const first = await spawn()
    const thread = await first.start()
    await thread.send("Delegate.").then(thread.settled)
    await first.close()
    const plain = await read(home)
    expect(plain).toMatchObject({ subagents: [{ result: "Early.", usage: exactUsage("early") }], diagnostics: [] })

    const follower = watch()
    const leave = new AbortController()
    onTestFinished(() => leave.abort())
    const rootFile = files().find((path) => path.includes(thread.id)) ?? "missing"
    const following = replayPath(follower.rollcall, rootFile, { adapters: [codex], follow: true, signal: leave.signal })
    await expect.poll(() => follower.child("early")?.status, PATIENTLY).toBe("completed")

    // Codex compresses only what is a week old.
    const longAgo = new Date(Date.now() - 30 * 24 * 3600 * 1000)
    for (const path of files()) utimesSync(path, longAgo, longAgo)
    const second = await spawn()
    await second.request("rollout/compress", null)
    await expect.poll(() => files().map((path) => path.slice(-10)), PATIENTLY).toEqual([".jsonl.zst", ".jsonl.zst"])
    expect(await read(home)).toEqual(plain)
    expect(await read(`${rootFile}.zst`)).toEqual(plain)
    expect(await listSessions({ adapters: [codex], env: options.env })).toMatchObject([{ id: thread.id, subagents: 1 }])

    const resumed = await second.resume(thread.id)
    await resumed.send("Again.").then(resumed.settled)
    await second.close()
    const both = [
      { id: model.threadIdOf("early"), run: 1, status: "completed", usage: exactUsage("early") },
      { id: model.threadIdOf("late"), run: 1, status: "completed", usage: exactUsage("late") },
    ]
    expect(await read(home)).toMatchObject({ subagents: both, diagnostics: [], problems: [] })
    await expect.poll(() => follower.rollcall.list(), PATIENTLY).toMatchObject(both)
    leave.abort()
    expect([(await following).problems, follower.diagnostics]).toEqual([[], []])
  },
)
