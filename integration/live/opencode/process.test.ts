import { createRollcall } from "@agent-rollcall/core"
import { Subagents } from "@agent-rollcall/effect"
import { OpenCode } from "@agent-rollcall/effect/opencode"
import { spawnOpenCode } from "@agent-rollcall/opencode-adapter"
import { expect, onTestFinished, test } from "vitest"
import { modules } from "../../../packages/effect/test/harness.ts"
import { hang } from "../support/chat-model.ts"
import { processIn, subagent, task, type Version } from "../support/opencode.ts"
import { startSandbox } from "../support/sandbox.ts"

async function spawnWithChild(version: Version) {
  const call = version === 1 ? task("child") : subagent("child", { background: true })
  const sandbox = await startSandbox({ root: [{ calls: [call] }, { say: "Started." }, hang], child: [hang] })
  onTestFinished(sandbox.close)
  const rollcall = createRollcall()
  const client = await spawnOpenCode(rollcall, processIn(sandbox, version))
  onTestFinished(client.close)
  const turn = (await client.start({ cwd: sandbox.cwd })).send("root")
  await expect.poll(() => sandbox.model.openRequests("child"), { timeout: 45_000 }).toBe(1)
  return { sandbox, rollcall, client, turn }
}

test("version 1 is started with a password of its own, and close stops its tree and ends it", async () => {
  const { sandbox, rollcall, client, turn } = await spawnWithChild(1)
  const authorization = `Basic ${btoa("opencode:dummy-password")}`
  const stranger = await fetch(`http://127.0.0.1:${sandbox.serverPort}/session`, { headers: { authorization } })
  expect(stranger.status).toBe(401)
  await client.close()
  expect(await turn).toMatchObject({ status: "interrupted" })
  expect(rollcall.list()).toMatchObject([{ status: "interrupted", cause: "reported" }])
  expect((await client.closed).exit).toMatchObject({ wasClosed: true })
})

test("when version 2 is killed, its background child ends with it", async () => {
  const { sandbox, rollcall, client, turn } = await spawnWithChild(2)
  await turn
  process.kill(Object(await client.request("GET /api/info")).pid, "SIGKILL")
  expect((await client.closed).exit).toMatchObject({ signal: "SIGKILL" })
  expect(rollcall.list()).toMatchObject([{ status: "interrupted", cause: "process_exited" }])
  await expect.poll(() => sandbox.model.openRequests()).toBe(0)
})

test("the Layer runs version 2, and its scope ends the process", async () => {
  const { Effect, Layer } = modules
  const sandbox = await startSandbox({
    root: [{ calls: [subagent("child")] }, { say: "Done." }],
    child: [{ calls: [{ tool: "shell", input: { command: "echo hello" } }] }, { say: "Greeted." }],
  })
  onTestFinished(sandbox.close)
  const program = Effect.gen(function* () {
    const openCode = yield* OpenCode
    const thread = yield* openCode.start({ cwd: sandbox.cwd })
    expect(yield* thread.send("root")).toMatchObject({ status: "completed", result: "Done." })
    expect((yield* Subagents).plain.list()).toMatchObject([{ status: "completed", result: "Greeted." }])
    return (yield* openCode.request("GET /api/info")).pid
  })
  const layer = OpenCode.layerProcess({ ...processIn(sandbox, 2), onRequest: () => Effect.succeed("allow") })
  const pid = await Effect.runPromise(Effect.provide(program, Layer.provideMerge(layer, Subagents.layer)))
  expect(() => process.kill(pid, 0)).toThrow("ESRCH")
})
