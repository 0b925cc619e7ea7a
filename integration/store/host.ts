// A host process for the store's tests. It works until it is killed, and reports each thing as a line of JSON.

import { writeSync } from "node:fs"
import { createInterface } from "node:readline"
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises"
import { codex } from "@agent-rollcall/codex-adapter"
import { codexV2 } from "@agent-rollcall/codex-adapter/testing"
import { openRollcall } from "@agent-rollcall/store-sql"
import { scenario } from "@agent-rollcall/testkit"
import { adapter } from "../../packages/store-sql/test/provider.ts"

const { seed, restMs, isIdle, signals, ...options } = JSON.parse(process.argv[2])
// A scenario takes a 16-bit seed. Hosts with neighbouring seeds get ids that differ.
const firstSeed = (seed % 4) * 16_000

/** Synchronous, so that no kill falls between a delivery and its report. */
function report(message) {
  let rest = Buffer.from(`${JSON.stringify(message)}\n`)
  while (rest.length > 0) {
    try {
      rest = rest.subarray(writeSync(1, rest))
    } catch (error) {
      if (error.code !== "EAGAIN") throw error
    }
  }
}

report({ opening: true })
// A fault that passes is no error: a paused host may hold the lock for longer than the others wait for it.
const onError = (error) => error.isPassing || report({ error: error._tag })
const rollcall = await openRollcall({ ...options, onError })
rollcall.subscribe((event) => report({ event }))
report({ opened: true })

/** One child that works until it is stopped. */
function startStoppable() {
  const script = scenario().spawn("stoppable")
  const { frames, idOf } = script.build(codexV2, { seed: firstSeed })
  const end = script.interrupt("stoppable").build(codexV2, { seed: firstSeed })
  const connection = rollcall.attach(codex, {
    async request(method, { threadId }) {
      if (method !== "turn/interrupt") return { data: [], nextCursor: null }
      report({ interrupted: threadId })
      for (const frame of end.frames.slice(frames.length)) connection.push(frame)
      return {}
    },
  })
  for (const frame of frames) connection.push(frame)
  return idOf("stoppable")
}

/** It leaves three open: one under a finished parent, one under that, and one that waits for approval. */
const tree = scenario()
  .spawn("parent")
  .spawn("orphan", { parent: "parent" })
  .spawn("deep", { parent: "orphan" })
  .spawn("late", { late: true })
  .spend("parent", { inputTokens: 900, outputTokens: 40 })
  .tool("parent", "ls")
  .fail("late")
  .register("late")
  .complete("parent", "Done.")
  .spawn("asker")
  .complete("asker")
  .followUp("asker")
  .ask("asker", "make")

async function work() {
  const connection = rollcall.attach(codex)
  for (let count = 1; ; count++) {
    for (const [index, frame] of tree.build(codexV2, { seed: firstSeed + count }).frames.entries()) {
      connection.push(frame)
      if (index % 7 === 0) await nextTurn()
    }
    if (rollcall.isFull()) await rollcall.flush()
    if (restMs) await sleep(restMs)
  }
}

if (signals !== undefined) {
  const connection = rollcall.attach(adapter, { request: async () => {} })
  for (const frame of signals) connection.push(frame)
  await rollcall.flush()
  report({ shown: { roots: rollcall.roots(), subagents: rollcall.list(), page: await rollcall.transcript("done") } })
} else if (!isIdle) {
  const stoppable = startStoppable()
  await rollcall.flush()
  report({ stoppable })
  work().catch((error) => report({ error: error._tag }))
}

for await (const line of createInterface(process.stdin)) {
  const { stop, flush } = JSON.parse(line)
  if (stop) report({ stopped: await rollcall.stop(stop) })
  if (flush)
    report({
      flushed: await rollcall.flush().then(
        () => "ok",
        (error) => error._tag,
      ),
    })
}
process.exit()
