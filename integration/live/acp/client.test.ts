import { existsSync } from "node:fs"
import { join } from "node:path"
import { Acp } from "@agent-rollcall/effect3/acp"
import { Subagents } from "@agent-rollcall/effect3"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { describe, expect, test } from "vitest"
import { processTree, stillRunning } from "../support/processes.ts"
import { PROTOCOLS, setUp } from "./harness.ts"

describe.each(PROTOCOLS)("ACP v%i", (protocolVersion) => {
  test("Stop of one child spares its sibling, which an interrupt of the root does not", async () => {
    const { spawn, child, openChildren, rollcall } = await setUp("v2", {
      root: [{ spawn: ["one", "two"] }, { hang: true }],
      one: [{ hang: true }],
      two: [{ hang: true }],
    })
    const thread = await (await spawn({ protocolVersion })).start()
    const turn = thread.send("Delegate.")
    await expect.poll(openChildren).toEqual(["one", "two"])
    const id = child("one")!.id
    expect(await rollcall.stop(id)).toEqual({ confirmed: [id], unconfirmed: [] })
    await expect.poll(openChildren).toEqual(["two"])
    expect(child("two")?.status).toBe("running")
    await expect(thread.stop({ scope: "turn" })).rejects.toThrow("cannot stop one turn")
    await thread.interrupt()
    expect(await turn).toMatchObject({ status: "interrupted", cause: "reported" })
    await expect.poll(() => [openChildren(), child("two")?.status]).toEqual([[], "interrupted"])
  })

  test("a session resumed in a new process lists no child twice, and counts no run twice", async () => {
    const { spawn, watch, rollcall, diagnostics } = await setUp("v2", {
      root: [{ spawn: ["helper"] }, { wait: ["helper"] }],
      helper: [{ text: "First.", after: 200 }],
    })
    const first = await spawn({ protocolVersion })
    const { send, settled, threadId } = await first.start({ model: "gpt-6.3-astra" })
    await send("Delegate.").then(settled)
    await first.close()

    const second = await spawn({ protocolVersion })
    const thread = await second.resume(threadId)
    expect(await thread.send("Again.")).toMatchObject({ status: "completed", result: "root is done." })
    expect(rollcall.list()).toMatchObject([{ status: "completed", run: 1, result: "First." }])
    await second.close()

    const fresh = watch()
    const { id } = await (await fresh.spawn({ protocolVersion })).resume(threadId)
    expect(fresh.rollcall.list()).toMatchObject([{ status: "completed", run: 1, result: "First." }])
    expect(fresh.rollcall.isSettled(id)).toBe(true)
    expect([...diagnostics, ...fresh.diagnostics]).toEqual([])
  })

  test.each(["allow", "deny"] as const)("a child's permission request: %s", async (answer) => {
    const { spawn, child, options } = await setUp(
      "v2",
      { root: [{ spawn: ["asker"] }, { wait: ["asker"] }], asker: [{ shell: "touch made", escalate: true }] },
      "read-only",
    )
    const asked: Array<unknown> = []
    const client = await spawn({ protocolVersion, onRequest: (request) => (asked.push(request), answer) })
    const thread = await client.start()
    void thread.send("Delegate.")
    await expect.poll(() => child("asker")?.cause).toBe("reported")
    expect(asked).toMatchObject([
      {
        kind: "approval",
        summary: expect.stringContaining("touch made"),
        subagent: { id: child("asker")?.id, status: "waiting", waitingOn: "approval" },
      },
    ])
    expect(existsSync(join(options.cwd, "made"))).toBe(answer === "allow")
  })
})

test("closing the Layer stops the children, and leaves no process", async () => {
  const { options, openChildren } = await setUp("v2", { root: [{ spawn: ["hanger"] }], hanger: [{ hang: true }] })
  const program = Effect.gen(function* () {
    const agent = yield* Acp
    yield* (yield* agent.start()).send("Delegate.")
    yield* Effect.promise(() => expect.poll(openChildren).toEqual(["hanger"]))
    return { rollcall: (yield* Subagents).plain, pids: processTree(agent.plain.pid) }
  })
  const layer = Acp.layerProcess(options).pipe(Layer.provideMerge(Subagents.layer))
  const { rollcall, pids } = await Effect.runPromise(Effect.provide(program, layer))
  expect(rollcall.list()).toMatchObject([{ status: "interrupted", cause: "reported" }])
  expect(pids.length).toBeGreaterThan(1)
  await expect.poll(() => stillRunning(pids)).toEqual([])
})
