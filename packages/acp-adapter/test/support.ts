import { createRequire } from "node:module"
import { type AttachOptions, createRollcall, type Diagnostic, type Item, manualClock } from "@agent-rollcall/core"
import { Ajv2020 } from "ajv/dist/2020.js"
import { acp } from "../src/index.ts"

const require = createRequire(import.meta.url)
const ajv = new Ajv2020({ strict: false, validateFormats: false, validateSchema: false, code: { optimize: false } })
for (const version of ["v1", "v2"]) {
  for (const [file, suffix] of Object.entries({ "schema.json": "", "schema.unstable.json": "-unstable" })) {
    const { $defs } = require(`@agentclientprotocol/sdk/schema/${version}/${file}`)
    ajv.addSchema({ $defs }, version + suffix)
  }
}

export type Version = "v1" | "v2" | "v1-unstable" | "v2-unstable"

export const text = (text: string) => ({ type: "text", text })
export const running = { state: "running" }
export const idle = (stopReason?: string, more = {}) => ({ state: "idle", stopReason, ...more })

/** Each frame that is built here is first checked against the SDK's JSON Schema. */
export function setUp(version: Version, options: AttachOptions = {}) {
  const clock = manualClock()
  const rollcall = createRollcall({ clock })
  const connection = rollcall.attach(acp, options)
  const events: Array<string> = []
  const items: Array<Item> = []
  const diagnostics: Array<Diagnostic> = []
  rollcall.subscribe(({ type, subagent }) => type !== "updated" && events.push(`${type} ${subagent.status}`))
  rollcall.onItem(({ item }) => items.push(item))
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))

  function valid(definition: string, value: object) {
    const json = JSON.parse(JSON.stringify(value))
    if (!ajv.validate(`${version}#/$defs/${definition}`, json)) throw new Error(ajv.errorsText())
    return json
  }
  const notification = version.startsWith("v1") ? "SessionNotification" : "UpdateSessionNotification"
  const update = (sessionId: string, sessionUpdate: string, fields: object) =>
    connection.push({
      jsonrpc: "2.0",
      method: "session/update",
      params: valid(notification, { sessionId, update: { sessionUpdate, ...fields } }),
    })

  return {
    rollcall,
    connection,
    clock,
    events,
    items,
    diagnostics,
    valid,
    update,
    child: () => rollcall.get("kid"),
    patch: (fields: object = {}, parent = "root") => update(parent, "subagent_update", { sessionId: "kid", ...fields }),
    say: (id: string, words: string, messageId?: string) =>
      update(id, "agent_message_chunk", { messageId, content: text(words) }),
    respond: (id: number, definition: string, result: object) =>
      connection.push({ jsonrpc: "2.0", id, result: valid(definition, result) }),
    prompt: (id: number, sessionId: string) =>
      connection.sent({ id, method: "session/prompt", params: valid("PromptRequest", { sessionId, prompt: [] }) }),
  }
}
