import { deepEqual, equal } from "node:assert/strict"
import { test } from "node:test"
import { fileURLToPath } from "node:url"
import { createRollcall, type Rollcall } from "agent-rollcall-core"
import { Subagents } from "agent-rollcall-effect"
import { Effect, Layer } from "effect"
import { spawnAcme } from "./client.ts"
import { Acme } from "./layer.ts"

const fake = { bin: process.execPath, args: [fileURLToPath(new URL("fake-acme.mjs", import.meta.url))] }

const nextText = (rollcall: Rollcall) =>
  new Promise((resolve) => rollcall.onItem(({ item }) => item.kind === "text" && resolve(item.text)))

const endsIn = (rollcall: Rollcall) => rollcall.list().map(({ name, status, cause }) => [name, status, cause])

test("a child starts, its approval is answered, and Stop ends it", async (t) => {
  const rollcall = createRollcall()
  const asked: Array<unknown> = []
  const client = await spawnAcme(rollcall, {
    ...fake,
    onRequest({ subagent, summary }) {
      asked.push([subagent?.name, subagent?.status, summary])
      return "allow"
    },
  })
  t.after(client.close)
  const thread = await client.start({ rootId: "chat" })
  const said = nextText(rollcall)
  const turn = thread.send("Look around")

  equal(await said, "Testing.")
  deepEqual(asked, [["scout", "waiting", "npm test"]])
  equal(rollcall.get("a1")?.status, "running")

  const { confirmed, unconfirmed } = await thread.stop()
  deepEqual([confirmed.toSorted(), unconfirmed], [["a1", "chat"], []])
  deepEqual(endsIn(rollcall), [["scout", "interrupted", "reported"]])
  equal((await turn).status, "interrupted")
})

test("the Layer's scope stops the child, and then ends the process", async () => {
  const program = Effect.gen(function* () {
    const { plain: rollcall } = yield* Subagents
    const acme = yield* Acme
    const thread = yield* acme.start()
    const said = nextText(rollcall)
    yield* Effect.forkChild(thread.send("Look around"))
    equal(yield* Effect.promise(() => said), "I may not test.")
    return { rollcall, closed: acme.plain.closed }
  })
  const layer = Acme.layerProcess({ ...fake, onRequest: () => Effect.succeed("deny") })
  const { rollcall, closed } = await Effect.runPromise(
    Effect.provide(program, Layer.provideMerge(layer, Subagents.layer)),
  )

  deepEqual(endsIn(rollcall), [["scout", "interrupted", "reported"]])
  equal((await closed).exit?.code, 0)
})
