import { createRollcall } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { describe, expect, it } from "vitest"
import { claude } from "../src/index.ts"
import { ExactUsage } from "../src/live/exact-usage.ts"
import { ended, init, result, started } from "./frames.ts"
import { by, completed, launched, ROOT, root, save, spawns, text, user } from "./saved-rows.ts"

const WHOLE = { input_tokens: 100, output_tokens: 10 }

function answer(usage: object) {
  const message = { id: "m1", model: "sonnet", content: [text("Done.")], stop_reason: "end_turn", usage }
  return { type: "assistant", message }
}

const withChild = (usage: object) => [
  ...root(spawns("c1"), launched("c1", "a1")),
  ...by("a1", user("Sort it."), answer(usage)),
]

function watched() {
  const rollcall = createRollcall()
  const warnings: Array<string> = []
  rollcall.onDiagnostic(({ code, message }) => code === "invalid_frame" && warnings.push(message))
  return { rollcall, warnings }
}

function live(...frames: Array<object>) {
  const { rollcall, warnings } = watched()
  const connection = rollcall.attach(claude)
  for (const frame of frames) connection.push({ ...frame, session_id: ROOT })
  return { rollcall, connection, warnings }
}

describe.each<[string, object, string | undefined]>([
  ["no input", { prompt_tokens: 100, cache_read_input_tokens: 900, output_tokens: 10 }, "input_tokens"],
  ["no output", { input_tokens: 100, completion_tokens: 10 }, "output_tokens"],
  ["a null output", { input_tokens: 100, output_tokens: null }, "output_tokens"],
  ["no cache counts", WHOLE, undefined],
])("a usage with %s", (_, usage, missing) => {
  const expected = missing === undefined ? [] : [expect.stringContaining(`has no ${missing}`)]
  const figure = { incompleteReason: missing === undefined ? null : "partly_reported" }

  it("in a child's file", async () => {
    const { rollcall, warnings } = watched()
    await replayPath(rollcall, save(withChild(usage)), { adapters: [claude] })
    expect(rollcall.list()).toMatchObject([{ status: "completed", result: "Done.", usage: figure }])
    expect(warnings).toEqual(expected)
  })

  it("in a caller's file", async () => {
    const { rollcall, warnings } = watched()
    const home = save(root(spawns("c1"), completed("c1", "a1", "Done.", { usage })))
    await replayPath(rollcall, home, { adapters: [claude] })
    expect(rollcall.list()).toMatchObject([{ status: "completed", usage: { complete: false } }])
    expect(warnings).toEqual(expected)
  })

  it("in a root's result", () => {
    const { connection, warnings } = live(init(), answer(WHOLE), result("Done.", { usage }))
    expect(connection.turn(ROOT)).toMatchObject({ status: "completed", result: "Done.", usage: figure })
    expect(warnings).toEqual(expected)
  })

  it("in a live child's message", () => {
    const { warnings } = live(init(), started("a1"), { ...answer(usage), agent_id: "a1" })
    expect(warnings).toEqual(expected)
  })

  it("in the file that is read for exact usage", async () => {
    const frames = [started("a1"), ended("a1")]
    const { rollcall, connection, warnings } = live(init(), ...frames)
    const exact = new ExactUsage(connection, { CLAUDE_CONFIG_DIR: save(withChild(usage)) }, rollcall.limits.lineBytes)
    for (const frame of frames) exact.see({ ...frame, session_id: ROOT })
    await exact.finish()
    expect(rollcall.list()).toMatchObject([{ usage: figure }])
    expect(warnings).toEqual(expected)
  })
})
