import { once } from "node:events"
import { createServer } from "node:http"
import { fileURLToPath } from "node:url"
import { spawnAcp } from "@agent-rollcall/acp-adapter"
import { createRollcall, RequestRejected } from "@agent-rollcall/core"
import { ClientStrayed } from "@agent-rollcall/testkit"
import { expect, it, onTestFinished } from "vitest"
import { WebSocketServer } from "ws"
import { asks, init } from "../../packages/claude-adapter/test/frames.ts"
import { describeBoth } from "./majors.ts"

const pathOf = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url))
const recorded = (name) => pathOf(`recordings/recorded/${name}.jsonl`)
const env = { PATH: process.env.PATH }
const FAKE_CODEX = { bin: pathOf("packages/codex-adapter/test/fake-app-server.mjs"), env }
const FAKE_CLAUDE = { bin: pathOf("packages/claude-adapter/test/fake-claude.mjs"), env }
const FAKE_AGENT = { bin: process.execPath, args: [pathOf("packages/acp-adapter/test/fake-agent.mjs")], env }

describeBoth(["acp", "adapter", "claude", "codex", "opencode", "testkit"], (major) => {
  const { Deferred, Effect, Fiber, Layer, Stream, run, start } = major
  const { Acp, Claude, Codex, FakeProvider, OpenCode, Subagents } = major

  const failureOf = (layer) =>
    run(function* () {
      return yield* Effect.flip(Layer.build(layer))
    }, Subagents.layer)

  it("Codex takes an Effect as its handler, fails with tags, and ends its process with its scope", async () => {
    const Policy = major.service("Policy")
    const closed = await run(
      function* () {
        const codex = yield* Codex
        const asking = { method: "execCommandApproval", params: { threadId: "child" } }
        expect(yield* codex.request("ask", asking)).toEqual({ result: { decision: "approved" } })
        const leak = Effect.catchTag(codex.request("leak"), "RequestRejected", Effect.succeed)
        expect(yield* leak).toBeInstanceOf(RequestRejected)
        return codex.closed
      },
      Codex.layerProcess({ ...FAKE_CODEX, onRequest: () => Policy }),
      Layer.succeed(Policy, "allow"),
      Subagents.layer,
    )
    expect((await Effect.runPromise(closed)).exit).toMatchObject({ code: 0 })
  })

  it("a binary that is missing fails the Layer", async () => {
    expect(await failureOf(Codex.layerProcess({ bin: "/no/such/codex" }))).toMatchObject({
      _tag: "ProviderUnavailable",
    })
  })

  it("Codex closes its socket with its scope", async () => {
    const verifyClient = ({ req }) => req.headers.authorization === "Bearer token"
    const server = new WebSocketServer({ host: "127.0.0.1", port: 0, verifyClient })
    onTestFinished(() => server.close())
    await once(server, "listening")
    const closed = new Promise((resolve) =>
      server.on("connection", (socket) => {
        socket.on("close", resolve).on("message", (data) => {
          const { id } = JSON.parse(String(data))
          if (id !== undefined) socket.send(JSON.stringify({ id, result: { thread: { id: "root" }, data: [] } }))
        })
      }),
    )
    const layer = Codex.layerWebSocket({ url: `ws://127.0.0.1:${server.address().port}`, token: "token" })
    await run(
      function* () {
        expect((yield* (yield* Codex).start()).id).toBe("root")
        expect(server.clients.size).toBe(1)
      },
      layer,
      Subagents.layer,
    )
    await closed
  })

  it("Claude takes an Effect as its handler, and resumes and closes a thread", () =>
    run(
      function* () {
        const claude = yield* Claude
        const asked = asks({ subtype: "can_use_tool", tool_name: "Bash", input: { command: "ls" } })
        const turn = yield* (yield* claude.start()).send(JSON.stringify([init(), asked]))
        expect(turn.result).toContain('"behavior":"allow"')
        const resumed = yield* claude.resume("s1")
        expect((yield* resumed.request("echo")).args).toContain("--resume=s1")
        yield* resumed.close
        expect((yield* resumed.closed)._tag).toBe("ConnectionClosed")
      },
      Claude.layerProcess({ ...FAKE_CLAUDE, onRequest: () => Effect.succeed("allow") }),
      Subagents.layer,
    ))

  it("a handler is interrupted when its request is withdrawn", () =>
    run(function* () {
      const [asked, released] = [yield* Deferred.make(), yield* Deferred.make()]
      const onRequest = () =>
        Effect.andThen(Deferred.succeed(asked, null), Effect.never).pipe(
          Effect.onInterrupt(() => Deferred.succeed(released, null)),
        )
      yield* Effect.gen(function* () {
        const thread = yield* (yield* Acp).start()
        const turn = yield* start(thread.send("ask"))
        yield* Deferred.await(asked)
        yield* thread.interrupt
        yield* Deferred.await(released)
        expect((yield* Fiber.join(turn)).result).toBe("cancelled")
      }).pipe(Effect.provide(Acp.layerProcess({ ...FAKE_AGENT, onRequest })))
    }, Subagents.layer))

  it("OpenCode fails its Layer when the server refuses the password", async () => {
    const server = createServer((_, response) => response.writeHead(401).end())
    onTestFinished(() => void server.close().closeAllConnections())
    await once(server.listen(0, "127.0.0.1"), "listening")
    const layer = OpenCode.layerHttp({ url: `http://127.0.0.1:${server.address().port}`, password: "wrong" })
    expect(await failureOf(layer)).toMatchObject({ _tag: "Unauthorized" })
  })

  it("an outside adapter makes a Layer of its plain client", async () => {
    const { connectedService, scopedClient, tryProvider } = major
    await run(function* () {
      const agent = connectedService(yield* scopedClient(spawnAcp, FAKE_AGENT))
      expect(yield* (yield* agent.start()).send("one")).toMatchObject({ status: "completed", result: "one" })
      const bug = new TypeError("A bug.")
      const { cause } = yield* Effect.exit(tryProvider(() => Promise.reject(bug)))
      expect(major.defectsOf(cause)).toEqual([bug])
    }, Subagents.layer)
  })

  const recordedCodex = (name) => FakeProvider.layerFor(recorded(name), ({ bin }) => Codex.layerProcess({ bin }))

  it("a thread runs against a recording, and its children are streamed", () =>
    run(
      function* () {
        const ends = (yield* Subagents).events.pipe(
          Stream.filter(({ type }) => type === "ended"),
          Stream.take(2),
        )
        const ended = yield* start(Stream.runCollect(ends))
        const thread = yield* (yield* Codex).start({ cwd: "." })
        yield* thread.send("Task root: go.")
        expect(yield* thread.settled).toMatchObject({ status: "completed", result: "Done." })
        expect([...(yield* Fiber.join(ended))].map(({ subagent }) => subagent.name)).toEqual(["alpha", "deep"])
      },
      recordedCodex("codex"),
      Subagents.layer,
    ))

  it("interrupting the program stops the children, and ends the process", async () => {
    const rollcall = createRollcall({ limits: { stopOneMs: 30_000, stopAllMs: 30_000 } })
    // Codex says that a child is active one frame before it names the turn that Stop must name.
    const named = new Set()
    const bothWork = new Promise((resolve) =>
      rollcall.onTrace(({ signal, subagentId }) => signal === "run" && named.add(subagentId).size === 3 && resolve()),
    )
    let closed
    const program = Effect.gen(function* () {
      const codex = yield* Codex
      closed = codex.closed
      yield* (yield* codex.start()).send("Task root: go.")
    })
    await run(function* () {
      const fiber = yield* start(Effect.provide(program, recordedCodex("codex-stop")))
      yield* Effect.promise(() => bothWork)
      yield* Fiber.interrupt(fiber)
      expect(rollcall.list()).toMatchObject(Array(2).fill({ status: "interrupted", cause: "reported" }))
      expect((yield* closed).exit).toMatchObject({ wasClosed: true })
    }, Subagents.layerFromPlain(rollcall))
  })

  it("FakeProvider dies if its recording was not played", async () => {
    const exit = await Effect.runPromiseExit(Effect.provide(FakeProvider, FakeProvider.layer(recorded("codex"))))
    expect(major.defectsOf(exit.cause)).toEqual([expect.any(ClientStrayed)])
  })
})
