import { createRollcall, type Diagnostic, type Rollcall } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { claude, spawnClaude } from "@agent-rollcall/claude-adapter"
import { openRollcall } from "@agent-rollcall/store-sql"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { agent, type ClaudeSandbox, promptFor, say, use } from "../support/claude.ts"
import { scene } from "./harness.ts"

/** What each of the scripted model's answers costs. */
const CALL_USD = 0.0033

async function clientOf(rollcall: Rollcall, { options }: ClaudeSandbox) {
  const diagnostics: Array<Diagnostic> = []
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  const client = await spawnClaude(rollcall, {
    ...options,
    args: ["--permission-mode", "default"],
    onRequest: () => "allow",
  })
  onTestFinished(client.close)
  return { client, diagnostics }
}

/** Each call gives the Rollcall of the next host. */
function hosts(kind: string, { options }: ClaudeSandbox): () => Promise<Rollcall> {
  let latest: Rollcall | undefined
  onTestFinished(() => latest?.close())
  return async () => {
    if (kind === "store") {
      await latest?.close()
      return (latest = await openRollcall({ db: join(options.cwd, "rollcall.db") }))
    }
    if (kind === "same Rollcall") return (latest ??= createRollcall())
    const next = createRollcall()
    if (kind === "snapshot" && latest) next.restore(JSON.parse(JSON.stringify(latest.snapshot())))
    return (latest = next)
  }
}

it.each(["new Rollcall", "snapshot", "store"])(
  "lists earlier children once, and wakes the same one (%s)",
  async (kind) => {
    let helperId = ""
    const { sandbox, model } = await scene({
      main: [
        [agent("helper", "foreground")],
        [say("first")],
        () => [use("SendMessage", { to: helperId, message: "Again.", summary: "again" })],
      ],
      helper: [[agent("inner", "foreground")], [say("once")], [say("twice")]],
    })
    const nextHost = hosts(kind, sandbox)
    const before = await nextHost()
    const first = await (await clientOf(before, sandbox)).client.start()
    await first.send(promptFor("main"))
    await first.close()
    const earlier = before.list()
    helperId = earlier[0]!.id

    const rollcall = await nextHost()
    const { client, diagnostics } = await clientOf(rollcall, sandbox)
    const thread = await client.resume(first.threadId)
    const same = earlier.map(({ id, parentId, rootId, name, status, result, run, usage }) => ({
      id,
      parentId,
      rootId,
      name,
      status,
      result,
      run,
      usage,
    }))
    expect(rollcall.list()).toMatchObject(same)
    expect(rollcall.isSettled(thread.id)).toBe(true)

    await thread.send("Ask the helper again.")
    const turn = await thread.settled()
    await thread.close()
    expect(rollcall.list()).toMatchObject([
      { run: 2, result: "twice", usage: { inputTokens: 3000, complete: true } },
      same[1]!,
    ])
    expect(turn.treeCostUsd).toBeCloseTo(model.requests.length * CALL_USD, 6)
    const own = model.requests.filter(({ actor }) => actor === "main").length * 1000
    expect(turn.usage).toMatchObject(
      kind === "new Rollcall" ? { complete: false } : { inputTokens: own, complete: true },
    )
    expect(diagnostics).toEqual([])
  },
)

it("leaves none of a killed process's children open in a new Rollcall", async () => {
  const {
    sandbox,
    model,
    rollcall: before,
  } = await scene({
    main: [[agent("back", "background")], [agent("fore", "foreground")]],
    back: ["hang"],
    fore: ["hang"],
  })
  const first = await (await clientOf(before, sandbox)).client.start()
  void first.send(promptFor("main"))
  await expect.poll(model.open).toEqual(["back", "fore"])
  // Claude saves a little late.
  const isSaved = async () => {
    const saved = createRollcall()
    await replayPath(saved, sandbox.options.env.CLAUDE_CONFIG_DIR!, { adapters: [claude] })
    return saved.list().length === 2
  }
  await expect.poll(isSaved).toBe(true)
  process.kill(first.pid, "SIGKILL")
  await first.closed
  const rollcall = createRollcall()
  await (await clientOf(rollcall, sandbox)).client.resume(first.threadId)
  expect(rollcall.list()).toMatchObject([
    { name: "back", status: "interrupted", run: 1 },
    { name: "fore", status: "unknown", run: 1 },
  ])
})

it.each(["same Rollcall", "snapshot", "store"])("sums the cost over /clear, a kill and resumes (%s)", async (kind) => {
  const { sandbox, model } = await scene({})
  const nextHost = hosts(kind, sandbox)
  const nextClient = async () => (await clientOf(await nextHost(), sandbox)).client
  let thread = await (await nextClient()).start()
  const { threadId } = thread
  async function send(prompt: string): Promise<void> {
    const { treeCostUsd, usage } = await thread.send(prompt)
    expect(treeCostUsd).toBeCloseTo(model.requests.length * CALL_USD, 6)
    expect(usage).toMatchObject({ inputTokens: model.requests.length * 1000, complete: true })
  }
  for (const prompt of ["One.", "Two.", "/clear", "Three."]) await send(prompt)
  await thread.close()
  thread = await (await nextClient()).resume(threadId)
  await send("Four.")
  process.kill(thread.pid, "SIGKILL")
  await thread.closed
  thread = await (await nextClient()).resume(threadId)
  await send("Five.")
})
