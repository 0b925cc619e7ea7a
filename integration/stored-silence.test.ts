import { mkdtempSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { codex } from "@agent-rollcall/codex-adapter"
import { replay } from "@agent-rollcall/node"
import { openRollcall } from "@agent-rollcall/store-sql"
import { expect, onTestFinished, test } from "vitest"
import { removeDatabases } from "../checks/systems.ts"
import "../packages/store-sql/test/quick-sqlite.ts"

const ROOT = { method: "thread/started", params: { thread: { id: "root" } } }
const item = { type: "delegation", id: "call-1", tool: "spawnAgent", status: "completed" }
const UNKNOWN_SPAWN = { method: "item/completed", params: { threadId: "root", item } }

test.each([
  [[ROOT], true],
  [[ROOT, UNKNOWN_SPAWN], false],
])("a store remembers whether a root lacks a child: %#", async (frames, complete) => {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-test-"))
  onTestFinished(() => removeDatabases(folder))
  const db = join(folder, "tree.db")
  const first = await openRollcall({ db })
  await replay(first, frames.map((frame) => JSON.stringify(frame)).join("\n"), { adapters: [codex] })
  await first.close()

  const second = await openRollcall({ db })
  second.attach(codex).declareRoot("root")
  await second.flush()
  expect(second.subtreeUsage("root").complete).toBe(complete)
  await second.close()
})
