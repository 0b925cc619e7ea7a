import { createRollcall, type Rollcall } from "@agent-rollcall/core"
import { expect, it } from "vitest"
import { claude } from "../src/index.ts"
import { ended, init, list, result, started } from "./frames.ts"
import { FRAMES, live, named, saved } from "./panel.ts"
import * as rows from "./saved-rows.ts"
import { recording, until } from "./support.ts"

const tasksIn = (rollcall: Rollcall) =>
  Object.fromEntries(
    rollcall
      .tasks()
      .map(({ description, id, ownerId, kind, status, outputFile }) => [
        description,
        { id, ownerId, kind, status, outputFile },
      ]),
  )

const shell = (id: string, more = {}) => started(id, { task_type: "local_bash", description: id, ...more })

it("lists shells and monitors under their owners, the same live and saved", async () => {
  const { rollcall } = live()
  const root = rollcall.roots()[0]?.id
  const task = (ownerId: unknown, kind: string, status: string) => ({
    id: expect.any(String),
    ownerId,
    kind,
    status,
    outputFile: expect.stringMatching(/\.output$/),
  })
  // The slow command in the foreground is not among them.
  expect(tasksIn(rollcall)).toEqual({
    "sleep 100": task(root, "shell", "interrupted"),
    watch: task(root, "monitor", "completed"),
    "sleep 50": task(named(rollcall, "fore")?.id, "shell", "interrupted"),
    "exit 3": task(named(rollcall, "back")?.id, "shell", "failed"),
  })
  expect(rollcall.list()).toHaveLength(2)
  expect(tasksIn(await saved())).toEqual(tasksIn(rollcall))
})

it("knows a running shell's output file, and ends the shell with the process", () => {
  const { rollcall, connection } = live(until(FRAMES, (frame) => frame.tool_use_result?.backgroundTaskId))
  expect(tasksIn(rollcall)["sleep 100"]).toMatchObject({ status: "running", outputFile: expect.any(String) })
  connection.end("process_exited")
  expect(tasksIn(rollcall)["sleep 100"]).toMatchObject({ status: "interrupted" })
})

it("is monitoring while a finished child waits for its shell", () => {
  const { rollcall } = live(until(recording("child-own-shell"), (frame) => frame.waiting_task_ids?.length))
  expect(rollcall.tasks()).toMatchObject([{ ownerId: rollcall.list()[0]?.id, status: "running" }])
  const idle = live([init(), shell("b"), result()]).rollcall
  expect(idle.root("s")).toMatchObject({ state: "monitoring", taskCount: 1 })
})

it("lists a command once it moves to the background, and no ambient task", () => {
  const moved = { type: "system", subtype: "task_updated", task_id: "b", patch: { is_backgrounded: true } }
  const before = [init(), shell("b", { is_backgrounded: false }), shell("w", { ambient: true })]
  expect(live(before).rollcall.tasks()).toEqual([])
  expect(live([...before, moved, list(shell("b"))]).rollcall.tasks()).toMatchObject([
    { kind: "shell", description: "b" },
  ])
})

it("ends a shell that a list has dropped as unknown, until Claude says how", () => {
  const frames = [init(), list(shell("b"), shell("m", { task_type: "mcp_task" })), list()]
  const dropped = { status: "unknown", inferred: true }
  expect(live(frames).rollcall.tasks()).toMatchObject([dropped, { ...dropped, kind: "other" }])
  expect(live([...frames, ended("b", "failed")]).rollcall.tasks()[0]).toMatchObject({
    status: "failed",
    inferred: false,
  })
})

it.each([
  ["b1", ["b1"]],
  ["a", ["a", "b2", "b3"]],
  ["g", ["b3"]],
])("a Stop of %s ends %j", async (target, expected) => {
  const rollcall = createRollcall()
  const asked: Array<unknown> = []
  const push = (frame: object) => connection.push({ session_id: "s", ...frame })
  const connection = rollcall.attach(claude, {
    async request(_subtype, { task_id: id }) {
      asked.push(id)
      await Promise.resolve()
      push(ended(String(id), "stopped"))
    },
  })
  const family = [init(), started("a"), started("g", { parent_task_id: "a" })]
  const shells = [shell("b1"), shell("b2", { parent_task_id: "a" }), shell("b3", { parent_task_id: "g" })]
  for (const frame of [...family, ...shells, ended("g", "failed")]) push(frame)
  expect((await rollcall.stop(target)).unconfirmed).toEqual([])
  expect(asked).toEqual(expected)
  expect(rollcall.tasks({ status: "interrupted" }).map(({ id }) => id)).toEqual(expected.filter((id) => id !== "a"))
  rollcall.close()
})

it("reads a saved shell's end from TaskStop, leaves one with no end unknown, and takes no output for a launch", async () => {
  const launch = (id: string) =>
    `Command running in background with ID: ${id}. Output is being written to: /t/${id}.output`
  const home = rows.save([
    ...rows.root(
      rows.calls("1", "Bash", { command: "serve", run_in_background: true }),
      rows.returns("1", launch("b1"), { backgroundTaskId: "b1" }),
      rows.calls("2", "Bash", { command: "watch", run_in_background: true }),
      rows.returns("2", launch("b2"), { backgroundTaskId: "b2" }),
      rows.calls("3", "Bash", { command: "cat log" }),
      rows.returns("3", launch("b3"), { stdout: launch("b3") }),
      rows.calls("4", "TaskStop", { task_id: "b1" }),
      rows.returns("4", "Stopped.", { task_id: "b1", task_type: "local_bash" }),
    ),
    ...rows.by(
      "a1",
      rows.user("Go."),
      rows.calls("5", "Bash", { command: "cat log" }),
      rows.returns("5", launch("b5")),
    ),
  ])
  const rollcall = await saved(home)
  expect(rollcall.tasks()).toMatchObject([
    { id: "b1", description: "serve", status: "interrupted", outputFile: "/t/b1.output" },
    { id: "b2", description: "watch", status: "unknown" },
  ])
  expect(rollcall.root(rows.ROOT)).toMatchObject({ state: "idle", turn: { status: "unknown" } })
})
