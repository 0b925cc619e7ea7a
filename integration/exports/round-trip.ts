import { createRequire } from "node:module"
import { acp } from "@agent-rollcall/acp-adapter"
import { createRollcall, manualClock } from "@agent-rollcall/core"
import { BLANK_PANEL } from "@agent-rollcall/core/internal"
import { exportAcp } from "@agent-rollcall/feed/acp"
import { Ajv2020 } from "ajv/dist/2020.js"
import { expect } from "vitest"

const { $defs } = createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.json")
const ajv = new Ajv2020({ strict: false, validateFormats: false, validateSchema: false, code: { optimize: false } })
const isValid = ajv.compile({ $defs, $ref: "#/$defs/SessionNotification" })

/** An exporter whose notifications are checked, and read by the ACP adapter. `wire` may change them on the way. */
export function roundTrip(wire = (text: string) => text) {
  const clock = manualClock()
  const client = createRollcall({ clock })
  const connection = client.attach(acp)
  const [sent, diagnostics] = [[], []]
  client.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  const exporter = exportAcp(
    (params) => {
      expect(isValid(params) || isValid.errors).toBe(true)
      sent.push(params)
      connection.push(wire(JSON.stringify({ jsonrpc: "2.0", method: "session/update", params })))
    },
    { cancel: true },
  )
  /** An inferred end comes back as a hint, which takes the grace. */
  function tree() {
    clock.advance(client.limits.graceMs)
    expect(diagnostics).toEqual([])
    return client.list()
  }
  return { exporter, connection, sent, tree }
}

const LOST = ["hearsay", "stop_unconfirmed", "process_exited", "connection_lost", "host_restarted"]

/** All of a record but what the manual says does not survive. */
export function surviving(subagent) {
  const { provider, origin, rootTurnId, activity, contextTokens, toolCalls, startedAt, endedAt, ...rest } = subagent
  return { ...rest, ...BLANK_PANEL, cause: LOST.includes(rest.cause) ? "lost_sight" : rest.cause }
}
