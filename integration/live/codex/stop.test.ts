import { setTimeout as sleep } from "node:timers/promises"
import { Codex } from "@agent-rollcall/effect3/codex"
import { Subagents } from "@agent-rollcall/effect3"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { describe, expect, test } from "vitest"
import { processTree, stillRunning } from "../support/processes.ts"
import { latch, setUp, VERSIONS } from "./harness.ts"

const hang = { hang: true } as const

describe.each(VERSIONS)("Codex %s", (version) => {
  test("Stop ends a tree three deep, with work under a finished parent, and spares a second root", async () => {
    const other = latch()
    const { spawn, child, model, rollcall, diagnostics } = await setUp(version, {
      root: [{ spawn: ["top"] }, hang],
      top: [{ spawn: ["middle"] }, { text: "Left it running." }],
      middle: [{ spawn: ["bottom"] }, hang],
      bottom: [hang],
      second: [{ spawn: ["spared"] }, { wait: ["spared"] }],
      spared: [{ text: "Still here.", after: other.after }],
    })
    const client = await spawn()
    const [first, second] = [await client.start(), await client.start()]
    const turns = [first.send("Delegate."), second.send("Task second: delegate.")]
    await expect.poll(model.open).toEqual(["bottom", "middle", "root", "spared"])
    await expect.poll(() => child("top")?.status).toBe("completed")
    const requests = model.requests.length

    const { confirmed, unconfirmed } = await first.stop()
    expect(confirmed.toSorted()).toEqual([first.id, child("middle")?.id, child("bottom")?.id].sort())
    expect(unconfirmed).toEqual([])
    expect(await first.stop()).toEqual({ confirmed: [], unconfirmed: [] })
    await sleep(1000)
    expect(model.open()).toEqual(["spared"])
    expect(model.requests).toHaveLength(requests)
    expect(rollcall.list({ rootId: first.id }).map(({ status }) => status)).toEqual([
      "completed",
      "interrupted",
      "interrupted",
    ])

    other.open()
    expect(await Promise.all(turns)).toMatchObject([{ status: "interrupted" }, { status: "completed" }])
    await second.settled()
    expect(child("spared")).toMatchObject({ status: "completed", result: "Still here." })
    expect(diagnostics).toEqual([])
  })

  test("Stop in the middle of spawning leaves nothing at work", async () => {
    const scripts = { root: [{ spawn: ["one", "two", "three"] }, hang], one: [hang], two: [hang], three: [hang] }
    const { spawn, model, rollcall } = await setUp(version, scripts)
    const client = await spawn()
    for (const delay of [0, 5, 10, 15, 20, 30, 45, 60]) {
      const thread = await client.start()
      const before = model.requests.length
      const turn = thread.send("Delegate.")
      while (model.requests[before]?.outcome !== "answered") await sleep(1)
      await sleep(delay)
      expect((await thread.stop()).unconfirmed).toEqual([])
      await turn
      await sleep(300)
      expect(model.open(), `Stop after ${delay} ms`).toEqual([])
      expect(rollcall.isSettled(thread.id)).toBe(true)
    }
  })

  test("Stop of one child ends its command, and spares its sibling", async () => {
    const { spawn, child, model, rollcall } = await setUp(version, {
      root: [{ spawn: ["runner", "sibling"] }],
      runner: [{ shell: "sleep 50" }],
      sibling: [hang],
    })
    const client = await spawn()
    const atRest = processTree(client.pid!)
    await (await client.start()).send("Delegate.")
    await expect.poll(() => child("runner")?.activity).toContain("sleep 50")
    const commands = processTree(client.pid!).filter((pid) => !atRest.includes(pid))
    expect(commands).not.toEqual([])
    expect(await rollcall.stop(child("runner")!.id)).toEqual({ confirmed: [child("runner")?.id], unconfirmed: [] })
    await expect.poll(() => stillRunning(commands), { timeout: 3000 }).toEqual([])
    await expect.poll(model.open).toEqual(["sibling"])
  })

  test("a failed turn's children are stopped, and an earlier turn's are not", async () => {
    const failure = latch()
    const { spawn, child, model } = await setUp(version, {
      root: [{ spawn: ["early"] }, { text: "Sent." }, { spawn: ["late"] }, { http: 400, after: failure.after }],
      early: [hang],
      late: [hang],
    })
    const thread = await (await spawn({ stopChildrenOfFailedTurns: true })).start()
    await thread.send("Delegate.")
    const turn = thread.send("Again.")
    await expect.poll(model.open).toEqual(["early", "late", "root"])
    failure.open()
    expect((await turn).status).toBe("failed")
    await expect.poll(() => [model.open(), child("late")?.status]).toEqual([["early"], "interrupted"])
    expect(child("early")?.status).toBe("running")
  })

  test.each(["wrapper", "binary"])("SIGKILL of the %s leaves no child open and no process", async (victim) => {
    const { spawn, child, model } = await setUp(version, { root: [{ spawn: ["hanger"] }, hang], hanger: [hang] })
    const client = await spawn()
    const processes = processTree(client.pid!)
    const turn = (await client.start()).send("Delegate.")
    await expect.poll(model.open).toEqual(["hanger", "root"])
    process.kill(processes.at(victim === "wrapper" ? 0 : -1)!, "SIGKILL")
    expect((await client.closed).exit).toMatchObject({ signal: "SIGKILL" })
    expect(child("hanger")).toMatchObject({ status: "interrupted", cause: "process_exited" })
    expect(await turn).toMatchObject({ status: "interrupted", error: expect.stringContaining("SIGKILL") })
    await expect.poll(() => [stillRunning(processes), model.open()]).toEqual([[], []])
  })

  test("closing the scope stops the children, and leaves no process", async () => {
    const { options, model } = await setUp(version, { root: [{ spawn: ["hanger"] }], hanger: [hang] })
    const program = Effect.gen(function* () {
      const codex = yield* Codex
      yield* (yield* codex.start()).send("Delegate.")
      yield* Effect.promise(() => expect.poll(model.open).toEqual(["hanger"]))
      return { processes: processTree(codex.plain.pid!), rollcall: (yield* Subagents).plain }
    })
    const layer = Codex.layerProcess(options).pipe(Layer.provideMerge(Subagents.layer))
    const { processes, rollcall } = await Effect.runPromise(Effect.provide(program, layer))
    expect(processes).not.toEqual([])
    expect(stillRunning(processes)).toEqual([])
    expect(rollcall.list()).toMatchObject([{ status: "interrupted", cause: "reported" }])
  })
})
