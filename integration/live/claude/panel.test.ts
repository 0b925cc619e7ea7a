// What an app's panel shows of a real session: transcripts, background tasks, roots and their facts.

import { claude, spawnClaude, wrapQuery } from "@agent-rollcall/claude-adapter"
import { createRollcall, type Rollcall, SendRefused } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { execFileSync } from "node:child_process"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { agent, promptFor, say, shell, think, use } from "../support/claude.ts"
import { stillRunning } from "../support/processes.ts"
import { ask, connect, held, pidOf, scene, sleeper } from "./harness.ts"

const transcriptsIn = async (rollcall: Rollcall) =>
  Object.fromEntries(await Promise.all(rollcall.list().map(async ({ id }) => [id, await rollcall.transcript(id)])))

const tasksIn = (rollcall: Rollcall) =>
  Object.fromEntries(
    rollcall
      .tasks()
      .map(({ description, id, ownerId, kind, status, outputFile }) => [
        description,
        { id, ownerId, kind, status, outputFile },
      ]),
  )

async function reopen(env: Readonly<Record<string, string>>): Promise<Rollcall> {
  const rollcall = createRollcall({ transcripts: true })
  await replayPath(rollcall, env.CLAUDE_CONFIG_DIR ?? "", { adapters: [claude] })
  return rollcall
}

it("gives the same transcripts live, from the saved session, and after a restart with nothing kept", async () => {
  const { client, rollcall, sandbox, child, diagnostics } = await connect(
    {
      main: [
        [agent("fore", "foreground"), agent("back", "background")],
        () => [use("SendMessage", { to: child("fore")?.id, message: "Again.", summary: "again" })],
      ],
      fore: [
        [think("Two steps."), say("planning"), use("TaskCreate", { subject: "Ask", description: "Ask inner" })],
        [use("TaskUpdate", { taskId: "1", status: "completed" }), agent("inner", "foreground")],
        [say("once")],
        [say("twice")],
      ],
      back: [
        [say("looking"), shell("echo hello", "foreground")],
        [think("Enough."), say("back done")],
      ],
    },
    // With no other source, what is read here is what the wire gave.
    { transcriptSource: async () => undefined },
    { transcripts: true },
  )
  const thread = await client.start()
  await thread.send(promptFor("main"))
  await thread.settled()
  const id = child("fore")?.id ?? ""
  expect(child("fore")?.can).toEqual({ stop: false, send: false })
  await expect(rollcall.send(id, "More.")).rejects.toThrow(SendRefused)
  await client.close()

  const live = await transcriptsIn(rollcall)
  expect(Object.values(live)).toMatchObject([{ complete: true }, { complete: true }, { complete: true }])
  expect(live[id].items.filter(({ kind }: { kind: string }) => !kind.startsWith("tool"))).toMatchObject([
    { role: "user", text: promptFor("fore"), run: 1 },
    { kind: "reasoning", text: "Two steps." },
    { text: "planning" },
    { kind: "plan", steps: [{ text: "Ask", status: "pending" }] },
    { kind: "plan", steps: [{ text: "Ask", status: "completed" }] },
    { text: "once", run: 1 },
    { role: "user", text: "Again.", run: 2 },
    { text: "twice", run: 2 },
  ])
  expect(diagnostics).toEqual([])
  expect(await transcriptsIn(await reopen(sandbox.options.env))).toEqual(live)

  const restarted = createRollcall()
  const next = await spawnClaude(restarted, sandbox.options)
  onTestFinished(next.close)
  await next.resume(thread.threadId)
  expect(await transcriptsIn(restarted)).toEqual(live)
  expect(restarted.root(thread.id)).toMatchObject({ title: promptFor("main"), cwd: sandbox.options.cwd })
})

it.each([true, false])("gives a query's transcripts whole (forwardSubagentText: %s)", async (forwardSubagentText) => {
  const { rollcall, sandbox, child, diagnostics } = await scene(
    { main: [[agent("one", "foreground"), agent("two", "foreground")]], one: [[say("helped")]] },
    { transcripts: true },
  )
  const { env } = sandbox.options
  const messages = wrapQuery(rollcall, ask(sandbox, { forwardSubagentText }, false), { env })
  for await (const { type } of messages) if (type === "result") expect(child("one")?.status).toBe("completed")
  expect(await rollcall.transcript(child("one")?.id ?? "")).toMatchObject({
    items: [{ text: promptFor("one") }, { text: "helped" }],
    complete: true,
  })
  expect(diagnostics.map(({ code }) => code)).toEqual(forwardSubagentText ? [] : ["text_not_forwarded"])
})

it("stops one shell of two, and follows the root's state until the other has ended too", async () => {
  const { client, rollcall, sandbox } = await connect({ main: [[sleeper("one"), sleeper("two")], [say("started")]] })
  const states: Array<string> = []
  rollcall.onRoot(({ state }) => void (states.at(-1) === state || states.push(state)))
  const thread = await client.start()
  await thread.send(promptFor("main"))
  await thread.settled()
  const pids = [await pidOf(sandbox, "one"), await pidOf(sandbox, "two")]
  const [one, two] = ["one", "two"].map(
    (name) => rollcall.tasks().find((task) => task.description?.includes(name))?.id ?? "",
  )
  const taskOf = (id = "") => rollcall.tasks().find((task) => task.id === id)
  const open = { ownerId: thread.id, kind: "shell", status: "running", can: { stop: true } }
  expect(rollcall.tasks()).toMatchObject([open, open])
  expect(taskOf(one)?.outputFile).toMatch(`${one}.output`)
  expect(rollcall.list()).toEqual([])
  expect(states).toContain("needs_input")
  expect(states.slice(-2)).toEqual(["working", "monitoring"])

  expect(await rollcall.stop(one ?? "")).toEqual({ confirmed: [one], unconfirmed: [] })
  expect(taskOf(one)).toMatchObject({ status: "interrupted", cause: "reported", stoppedBy: "app" })
  await expect.poll(() => stillRunning(pids)).toEqual(pids.slice(1))
  await thread.settled()
  expect(taskOf(two)).toMatchObject(open)
  expect(rollcall.root(thread.id)).toMatchObject({ state: "monitoring", taskCount: 1 })

  await thread.stop()
  expect(taskOf(two)).toMatchObject({ status: "interrupted", cause: "reported", stoppedBy: "app" })
  await expect.poll(() => stillRunning(pids)).toEqual([])
  await expect.poll(() => rollcall.root(thread.id)).toMatchObject({ state: "idle", taskCount: 0 })
})

it("stops a shell, and then a child with its shell, from inside a query's loop", async () => {
  const { rollcall, sandbox, child } = await scene({
    main: [[sleeper("root"), agent("helper", "background")]],
    helper: [[sleeper("helper")], "hang"],
  })
  const query = ask(sandbox, { canUseTool: async (_tool, input) => ({ behavior: "allow", updatedInput: input }) })
  const ownedBy = (id = "") => rollcall.tasks().find(({ ownerId }) => ownerId === id)
  for await (const { type } of wrapQuery(rollcall, query, { rootId: "chat" })) {
    if (type !== "user" || rollcall.tasks().filter(({ outputFile }) => outputFile !== null).length < 2) continue
    const pids = [await pidOf(sandbox, "root"), await pidOf(sandbox, "helper")]
    const id = child("helper")?.id ?? ""
    expect((await rollcall.stop(id)).unconfirmed).toEqual([])
    expect([ownedBy(id)?.status, ownedBy("chat")?.status]).toEqual(["interrupted", "running"])
    expect((await rollcall.stop(ownedBy("chat")?.id ?? "")).unconfirmed).toEqual([])
    await expect.poll(() => stillRunning(pids)).toEqual([])
    break
  }
  expect(rollcall.tasks()).toMatchObject([{ cause: "reported" }, { cause: "reported" }])
})

it("gives the same tasks and facts live and saved", async () => {
  const last = held("back done")
  const monitor = use("Monitor", { description: "watch", command: "true", timeout_ms: 60_000 })
  const { client, rollcall, sandbox, child } = await connect({
    main: [
      [agent("fore", "foreground"), agent("back", "background", { isolation: "worktree", model: "haiku" }), monitor],
    ],
    fore: [[shell("sleep 120", "background")]],
    back: [[shell("exit 3", "background")], last.step],
  })
  const { cwd, env } = sandbox.options
  const git = (...args: Array<string>) => execFileSync("git", args, { cwd, env, stdio: "ignore" })
  git("init")
  git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "Begin")
  const thread = await client.start()
  await thread.send(promptFor("main"))
  await expect.poll(() => rollcall.tasks({ status: ["completed", "failed"] })).toHaveLength(2)
  last.release()
  await thread.settled()
  await client.close()

  const [fore, back] = [child("fore"), child("back")]
  expect(tasksIn(rollcall)).toMatchObject({
    watch: { ownerId: thread.id, kind: "monitor", status: "completed" },
    "sleep 120": { ownerId: fore?.id, kind: "shell", status: "interrupted" },
    "exit 3": { ownerId: back?.id, kind: "shell", status: "failed" },
  })
  expect(fore).toMatchObject({ cwd, effort: null, contextWindow: 200_000 })
  expect(back).toMatchObject({ cwd: join(cwd, ".claude", "worktrees", `agent-${back?.id}`), effort: "medium" })
  expect(back?.outputFile).toMatch(`${back?.id}.output`)
  const about = { title: promptFor("main"), cwd, model: "claude-sonnet-4-5", state: "idle" }
  expect(rollcall.root(thread.id)).toMatchObject(about)

  const saved = await reopen(env)
  expect(tasksIn(saved)).toEqual(tasksIn(rollcall))
  expect(saved.get(back?.id ?? "")).toMatchObject({ cwd: back?.cwd, effort: "medium", outputFile: back?.outputFile })
  expect(saved.root(thread.id)).toMatchObject(about)
})
