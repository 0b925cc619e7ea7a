// The Layers that need the full package, in one app. With its imports renamed, this runs on Effect 3 too.

import { deepEqual, equal } from "node:assert/strict"
import { Subagents } from "agent-rollcall-effect"
import { Codex } from "agent-rollcall-effect/codex"
import { Delegation } from "agent-rollcall-effect/delegation"
import { FeedServer } from "agent-rollcall-effect/feed"
import { Store } from "agent-rollcall-effect/store-sql"
import { FakeProvider } from "agent-rollcall-effect/testkit"
import { Effect, Layer } from "effect"

const program = Effect.gen(function* () {
  const thread = yield* (yield* Codex).start({ cwd: "." })
  yield* thread.send("Task root: go.")
  yield* thread.settled
  const child = (yield* Delegation).plain.spawn({ parentId: "chat", name: "own", work: async () => "Done." })
  yield* Effect.promise(() => child.ended)
  const subagents = yield* (yield* Subagents).list()
  deepEqual(
    subagents.map(({ name, status }) => `${name} ${status}`),
    ["alpha completed", "deep completed", "own completed"],
  )
  const { url } = yield* FeedServer
  equal((yield* Effect.promise(() => fetch(url, { redirect: "manual" }))).status, 200)
})

const codex = FakeProvider.layerFor("recordings/recorded/codex.jsonl", ({ bin }) => Codex.layerProcess({ bin }))
const app = Layer.mergeAll(codex, Delegation.layer, FeedServer.layer())
await Effect.runPromise(Effect.provide(program, Layer.provideMerge(app, Store.layer({ db: "layers.db" }))))
