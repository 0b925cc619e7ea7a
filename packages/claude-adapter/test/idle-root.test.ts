import { createRollcall } from "@agent-rollcall/core"
import type { Signal } from "@agent-rollcall/core/adapter"
import { expect, test } from "vitest"
import { claude } from "../src/index.ts"

test.each<[string, Signal, string]>([
  ["has only a timer", { type: "wake", id: "s", by: "timer" }, "pending"],
  ["has no timer", { type: "wake", id: "s", by: null }, "pending"],
  ["was prompted", { type: "active", id: "s" }, "interrupted"],
])("the exit of its process leaves a root that %s as it should", (_, signal, status) => {
  const rollcall = createRollcall()
  const connection = rollcall.attach(claude)
  connection.declareRoot("s")
  connection.signal([signal])
  connection.end("process_exited")
  expect([connection.turn("s")?.status, connection.turn("s")?.willWake]).toEqual([status, undefined])
  expect(rollcall.isSettled("s")).toBe(true)
})

test("a declared root has not settled after its first prompt, though that names no session", () => {
  const rollcall = createRollcall()
  const connection = rollcall.attach(claude)
  connection.declareRoot("s", "chat")
  connection.sent({ type: "user", uuid: "u1", message: { role: "user", content: "Go." } })
  expect(rollcall.isSettled("chat")).toBe(false)
  rollcall.close()
})
