// An app on the built plain API. It takes a fake's frames in one of several ways, and tells what it saw.
import { createRollcall } from "agent-rollcall-core"
import { codex, spawnCodex } from "agent-rollcall-core/codex"
import { batchesOf, linesOf, report, seen, way, fake } from "./app-parts.mjs"

const rollcall = createRollcall()
rollcall.subscribe(seen.take)

async function runTurn(listeners) {
  const client = await spawnCodex(rollcall, { ...fake.options, ...listeners })
  const thread = await client.start()
  const start = performance.now()
  await thread.send("Go.")
  await thread.settled()
  seen.turnSeconds = (performance.now() - start) / 1000
  await client.close()
}

const WAYS = {
  process: runTurn,
  listeners() {
    rollcall.onItem(() => seen.items++)
    return runTurn({ onFrame: (frame) => frame.method && seen.frames++ })
  },
  async batches() {
    const connection = rollcall.attach(codex)
    for await (const batch of batchesOf(fake.file)) for (const line of batch) connection.push(line)
  },
  async lines() {
    const connection = rollcall.attach(codex)
    for await (const line of linesOf(fake.file)) connection.push(line)
  },
}

await WAYS[way]()
report()
