import { once } from "node:events"
import { connect, createServer } from "node:net"
import { describe, expect, it, onTestFinished } from "vitest"
import { openRollcall } from "../src/index.ts"
import { postgres, postgresUrl } from "./databases.ts"
import { adapter, report, root, spawn } from "./provider.ts"

/** A host that reaches Postgres through a relay, whose sockets the test can cut or stall. */
async function relayedHost(options) {
  const where = postgres.fresh()
  const target = new URL(where.db)
  const sockets = []
  const relay = { isStalled: false, cut: () => sockets.splice(0).forEach((socket) => socket.destroy()) }
  const server = createServer((near) => {
    const far = connect(Number(target.port || 5432), target.hostname)
    const forward = (from, to) => {
      sockets.push(from)
      from.on("data", (data) => relay.isStalled || to.write(data))
      from.on("error", () => {}).on("close", () => to.destroy())
    }
    forward(near, far)
    forward(far, near)
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => (relay.cut(), void server.close()))
  const db = Object.assign(new URL(where.db), { host: `127.0.0.1:${server.address().port}` }).href
  const rollcall = await openRollcall({ ...where, db, ...options })
  const connection = rollcall.attach(adapter)
  connection.push([root(), ...spawn("a")])
  await rollcall.flush()
  return { rollcall, connection, relay }
}

describe.runIf(postgresUrl)("a store whose Postgres goes away", () => {
  it("reconnects, and loses nothing", async () => {
    const faults = []
    const { rollcall, connection, relay } = await relayedHost({ onError: ({ reason }) => faults.push(reason) })
    const cutting = setInterval(relay.cut, 0)
    relay.isStalled = true
    connection.push(report("a"))
    await expect.poll(() => faults, { timeout: 10_000 }).toContain("connection_lost")
    clearInterval(cutting)
    relay.cut()
    relay.isStalled = false
    await rollcall.flush()
    expect(await rollcall.store.view()).toMatchObject({ seq: 2, subagents: [{ status: "completed" }] })
    await rollcall.close()
  })

  it("closes in the end when its sockets fall silent", async () => {
    const { rollcall, relay } = await relayedHost({ retryMs: 1500 })
    relay.isStalled = true
    await expect(rollcall.close()).rejects.toMatchObject({ reason: "connection_lost" })
  })
})
