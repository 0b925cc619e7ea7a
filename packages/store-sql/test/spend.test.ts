import { describe, expect, it } from "vitest"
import { databases } from "./databases.ts"
import { testHost } from "./hosts.ts"
import { root, spawn } from "./provider.ts"
import "./quick-sqlite.ts"

/** A run whose total is its only call. */
function turn(id: string, key: string, inputTokens: number) {
  const [run, tokens] = [
    { key, sorts: true },
    { inputTokens, cachedInputTokens: 0, outputTokens: 1 },
  ]
  return [
    { type: "run", id, run },
    { type: "total", id, tokens, last: { tokens, runKey: key } },
    { type: "report", id, run, status: "completed" },
  ]
}

describe.each(databases)("spend on $name", ({ fresh }) => {
  it("keeps gaps and counters for the next host", async () => {
    const where = fresh()
    const ids = ["root", "whole", "holed"]
    const first = await testHost(where)
    await first.write(root(), spawn("whole"), spawn("holed"), ...ids.map((id) => turn(id, "t1", 200)))
    await first.write(...["root", "holed"].map((id) => ({ type: "gap", id, reason: "call_abandoned" })))
    await first.rollcall.close()

    const { rollcall, connection, write } = await testHost(where)
    await write(root())
    await write(...ids.map((id) => turn(id, "t2", 150)))
    expect([connection.turn("root"), rollcall.get("whole"), rollcall.get("holed")]).toMatchObject([
      { usage: { inputTokens: 350, incompleteReason: "call_abandoned" } },
      { usage: { inputTokens: 350, complete: true } },
      { usage: { inputTokens: 350, incompleteReason: "call_abandoned" } },
    ])
  })
})
