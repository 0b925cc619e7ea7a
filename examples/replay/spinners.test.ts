import { equal } from "node:assert/strict"
import { test } from "node:test"
import { codex } from "agent-rollcall/codex"
import { checkDeliveries, stepThrough } from "agent-rollcall/testkit"
import { Spinners } from "./spinners.ts"

// What Codex printed while its child `alpha` spawned `deep`.
const transcript = new URL("../../recordings/demo/codex-nested.jsonl", import.meta.url)

function setUp() {
  const replay = stepThrough(codex, transcript)
  const spinners = new Spinners()
  replay.rollcall.subscribe(spinners.take)
  return { replay, spinners }
}

test("a spinner turns for as long as its child works", () => {
  const { replay, spinners } = setUp()
  replay.until("deep", "running")
  equal(spinners.text, "alpha, deep")
  replay.until("deep", "completed").expect("deep", { result: "deep finished." })
  equal(spinners.text, "alpha")
  replay.finish()
  equal(spinners.text, "idle")
})

test("no spinner is left when Codex dies", () => {
  const { replay, spinners } = setUp()
  replay.until("deep", "running").end("process_exited")
  replay.expect("deep", { status: "interrupted", cause: "process_exited" })
  equal(spinners.text, "idle")
})

test("no spinner is left when frames come late, twice or never", () => {
  checkDeliveries(
    codex,
    transcript,
    ({ events }) => {
      const spinners = new Spinners()
      events.forEach(spinners.take)
      equal(spinners.text, "idle")
    },
    { deliveries: ["late", "repeated", "dropped"] },
  )
})
