// An app's contract, made of our Schemas, between a real RPC server and client.

import { ConnectionClosed, createRollcall, manualClock, StopRefused, UnknownId } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FetchHttpClient from "effect/http/FetchHttpClient"
import * as HttpRouter from "effect/http/HttpRouter"
import * as Layer from "effect/Layer"
import * as Queue from "effect/Queue"
import * as Rpc from "effect/rpc/Rpc"
import * as RpcClient from "effect/rpc/RpcClient"
import * as RpcGroup from "effect/rpc/RpcGroup"
import * as RpcSerialization from "effect/rpc/RpcSerialization"
import * as RpcServer from "effect/rpc/RpcServer"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { expect, it, onTestFinished } from "vitest"
import { interrupted, spawn, stoppable } from "../../core/test/fake-provider.ts"
import { root, run } from "../../core/test/harness.ts"
import { Subagents } from "../src/index.ts"
import * as Model from "../src/model.ts"

const Contract = RpcGroup.make(
  Rpc.make("Changes", { payload: { rootId: Schema.String }, success: Model.Change, stream: true }),
  Rpc.make("Events", { success: Model.SubagentEvent, error: Model.Lagged, stream: true }),
  Rpc.make("List", { payload: Model.Filter, success: Schema.Array(Model.Subagent) }),
  Rpc.make("Stop", {
    payload: { id: Schema.String, ...Model.StopOptions.fields },
    success: Model.StopResult,
    error: Schema.Union([Model.UnknownId, Model.StopRefused]),
  }),
  Rpc.make("Send", { success: Model.Turn, error: Model.ProviderError }),
)

const EXIT = { code: 3, signal: null, wasClosed: false, stderr: "panic" }

const Handlers = Contract.toLayer(
  Subagents.useSync((subagents) => ({
    Changes: subagents.changes,
    Events: () => subagents.events,
    List: subagents.list,
    Stop: ({ id, ...options }) => subagents.stop(id, options),
    Send: () => Effect.fail(new ConnectionClosed("Codex exited.", EXIT)),
  })),
)

/** Runs `body` with a client. Its requests and the server's answers pass as bytes of JSON, which `wire` keeps. */
function withClient(body, limits = {}) {
  const rollcall = createRollcall({ limits, clock: manualClock(1000) })
  const { push } = rollcall.attach(stoppable(), { request: async (_, thread) => push(interrupted(thread)) })
  push([root(), run("root"), ...spawn("a")])

  let subscribe
  const subscribed = new Promise((resolve) => {
    subscribe = (...given) => (resolve(), rollcall.subscribe(...given))
  })
  const server = RpcServer.layerHttp({ group: Contract, path: "/", protocol: "http" }).pipe(
    Layer.provide([Handlers, RpcSerialization.layerNdjson]),
    Layer.provide(Subagents.layerFromPlain({ ...rollcall, subscribe })),
  )
  const { handler, dispose } = HttpRouter.toWebHandler(server, { disableLogger: true })
  onTestFinished(dispose)
  const wire = []
  const fetch = async (url, init) => {
    const response = await handler(new Request(url, init))
    const tap = new TransformStream({
      transform: (bytes, next) => (wire.push(Buffer.from(bytes).toString()), next.enqueue(bytes)),
    })
    return new Response(response.body.pipeThrough(tap), response)
  }
  const protocol = RpcClient.layerProtocolHttp({ url: "http://127.0.0.1/" }).pipe(
    Layer.provide([FetchHttpClient.layer, RpcSerialization.layerNdjson]),
    Layer.provide(Layer.succeed(FetchHttpClient.Fetch, fetch)),
  )
  return Effect.gen(function* () {
    yield* body(yield* RpcClient.make(Contract), { rollcall, push, subscribed, wire })
  }).pipe(Effect.scoped, Effect.provide(protocol), Effect.runPromise)
}

it("a client follows the changes of a tree, and stops it", () =>
  withClient(function* (client, { rollcall }) {
    const changes = yield* client.Changes({ rootId: "root" }, { asQueue: true })
    expect(yield* Queue.take(changes)).toEqual({
      type: "view",
      missedEvents: false,
      seq: 2,
      subagents: rollcall.list(),
    })
    expect(yield* client.List({ status: ["running"] })).toEqual(rollcall.list())
    expect(yield* client.Stop({ id: "root" })).toEqual({ confirmed: ["root", "a"], unconfirmed: [] })
    expect(yield* Queue.take(changes)).toMatchObject({ type: "updated", seq: 3, subagent: { stoppedBy: "app" } })
    expect(yield* Queue.take(changes)).toMatchObject({ type: "ended", seq: 4, subagent: rollcall.get("a") })
    rollcall.forget("root")
    expect(yield* Queue.take(changes)).toEqual({ type: "forgotten", rootId: "root" })
  }))

it("errors reach the client by tag, as instances of the plain classes, and with no stack of the server's", () =>
  withClient(function* (client, { wire }) {
    const caught = (tag, effect) => Effect.catchTag(effect, tag, Effect.succeed)
    const unknown = yield* caught("UnknownId", client.Stop({ id: "nobody" }))
    expect(unknown).toBeInstanceOf(UnknownId)
    expect(unknown.id).toBe("nobody")
    expect(JSON.parse(wire.join("")).exit.cause).toEqual([
      { _tag: "Fail", error: { _tag: "UnknownId", message: 'No root or subagent has the id "nobody".', id: "nobody" } },
    ])
    expect(yield* caught("StopRefused", client.Stop({ id: "a", scope: "turn" }))).toBeInstanceOf(StopRefused)
    expect(yield* caught("ConnectionClosed", client.Send())).toMatchObject({ message: "Codex exited.", exit: EXIT })
  }))

it("a client that lags gets the events that fitted, and then Lagged", () =>
  withClient(
    function* (client, { push, subscribed }) {
      const seen = []
      const reading = yield* Effect.forkChild(
        Stream.runForEach(client.Events(), ({ seq }) => Effect.sync(() => seen.push(seq))),
      )
      yield* Effect.promise(() => subscribed)
      for (const id of "bc") spawn(id).forEach((frame) => push(frame))
      expect(yield* Effect.flip(Fiber.join(reading))).toBeInstanceOf(Model.Lagged)
      expect(seen).toEqual([3, 4])
    },
    { bufferedEvents: 2 },
  ))
