import { readFileSync } from "node:fs"
import { join } from "node:path"
import { connectCodex } from "@agent-rollcall/codex-adapter"
import { describe, expect, onTestFinished, test } from "vitest"
import { listeningCodex, TOKEN } from "../support/codex-socket.ts"
import { stillRunning } from "../support/processes.ts"
import { setUp, VERSIONS } from "./harness.ts"

const leave = (name: string) => ({
  call: {
    name: "exec_command",
    arguments: JSON.stringify({ cmd: `echo $$ >${name}; exec sleep 50`, yield_time_ms: 250 }),
  },
})

describe.each(VERSIONS)("a command that a finished Codex %s child left running", (version) => {
  async function scene() {
    const all = await setUp(version, {
      root: [{ spawn: ["early"] }, { wait: ["early"] }, { text: "One." }, { spawn: ["late"] }, { wait: ["late"] }],
      other: [{ spawn: ["theirs"] }, { wait: ["theirs"] }],
      early: [leave("early")],
      late: [leave("late")],
      theirs: [leave("theirs")],
    })
    const pidOf = (name: string) => Number(readFileSync(join(all.options.cwd, name), "utf8"))
    const running = (...names: Array<string>) => names.filter((name) => stillRunning([pidOf(name)]).length > 0)
    return { ...all, running }
  }

  test("is ended by a Stop of its turn or its tree, and no record changes", async () => {
    const { spawn, running, rollcall, events, diagnostics } = await scene()
    const thread = await (await spawn()).start()
    for (const prompt of ["Delegate.", "Again."]) await thread.send(prompt).then(thread.settled)
    await expect.poll(() => running("early", "late")).toEqual(["early", "late"])
    const [before, told] = [rollcall.list(), events.length]
    expect(before).toMatchObject([{ status: "completed" }, { status: "completed" }])

    expect(await thread.stop({ scope: "turn" })).toEqual({ confirmed: [], unconfirmed: [] })
    await expect.poll(() => running("early", "late")).toEqual(["early"])
    expect(await thread.stop()).toEqual({ confirmed: [], unconfirmed: [] })
    await expect.poll(() => running("early", "late")).toEqual([])
    await thread.request("thread/read")
    expect([rollcall.list(), events.length, diagnostics]).toEqual([before, told, []])
  })

  test.each(["thread", "client"])("is ended by closing the %s, and another app's is not", async (closed) => {
    const { options, running, rollcall, watch } = await scene()
    const { url, close } = await listeningCodex(options)
    onTestFinished(close)
    const client = await connectCodex(rollcall, { url, token: TOKEN })
    const other = await connectCodex(watch().rollcall, { url, token: TOKEN })
    onTestFinished(async () => void (await Promise.all([client.close(), other.close()])))
    const [ours, theirs] = [await client.start(), await other.start()]
    await Promise.all([ours.send("Delegate.").then(ours.settled), theirs.send("Task other: go.").then(theirs.settled)])
    await expect.poll(() => running("early", "theirs")).toEqual(["early", "theirs"])
    const before = rollcall.list()

    await (closed === "thread" ? ours : client).close()
    await expect.poll(() => running("early", "theirs")).toEqual(["theirs"])
    expect(rollcall.list()).toEqual(before.map((child) => ({ ...child, can: { stop: false, send: false } })))
    expect(rollcall.tasks()).toMatchObject([{ status: "interrupted" }])
  })

  test("does not fail a Stop without the experimental API, and ends with the app's own server", async () => {
    const { spawn, running, diagnostics } = await scene()
    const client = await spawn({ capabilities: { experimentalApi: false } })
    const thread = await client.start()
    await thread.send("Delegate.").then(thread.settled)
    expect(await thread.stop()).toEqual({ confirmed: [], unconfirmed: [] })
    await expect.poll(() => running("early")).toEqual(["early"])
    await client.close()
    await expect.poll(() => running("early")).toEqual([])
    expect(diagnostics).toEqual([])
  })
})
