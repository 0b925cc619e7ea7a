// A thread stays open while the store deletes its root.

import { spawnClaude } from "@agent-rollcall/claude-adapter"
import { spawnCodex } from "@agent-rollcall/codex-adapter"
import { openRollcall } from "@agent-rollcall/store-sql"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { claudeSandbox } from "./support/claude.ts"
import { scriptedCodex } from "./support/codex.ts"

test.each([
  { name: "Codex", sandbox: () => scriptedCodex("v1", {}), spawn: spawnCodex },
  { name: "Claude Code", sandbox: () => claudeSandbox({}), spawn: spawnClaude },
])("the next prompt to $name begins a new root", async ({ sandbox, spawn }) => {
  const { options, close } = await sandbox()
  onTestFinished(close)
  const rollcall = await openRollcall({ db: join(options.cwd, "rollcall.db") })
  onTestFinished(() => rollcall.close())
  const client = await spawn(rollcall, options)
  onTestFinished(client.close)
  const thread = await client.start()
  await thread.send("The first.")
  await thread.settled()
  const { cwd, model } = rollcall.root(thread.id) ?? {}
  expect([cwd, model]).toEqual([options.cwd, expect.any(String)])

  await rollcall.store.delete(thread.id)
  expect(await thread.send("The second.")).toMatchObject({ status: "completed", rootId: thread.id })
  await thread.settled()
  await rollcall.flush()
  const { roots } = await rollcall.store.queryRoots()
  expect(roots).toMatchObject([{ id: thread.id, title: "The second.", cwd, model, state: "idle" }])
})
