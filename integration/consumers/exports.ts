// The AG-UI export fits AG-UI's own types, and the JSON Schema describes an event.

import { deepEqual } from "node:assert/strict"
import { type Event, EventType } from "@ag-ui/core"
import { createRollcall, replayPath } from "agent-rollcall"
import { codex } from "agent-rollcall/codex"
import { exportAgUi } from "agent-rollcall/feed/ag-ui"
import { eventSchema } from "agent-rollcall/feed/json-schema"

const events: Array<Event> = []
const rollcall = createRollcall()
const exporter = exportAgUi((event) => void events.push(event))
rollcall.subscribe(exporter.onEvent, exporter)
await replayPath(rollcall, "recordings/demo/codex-end-before-registration.jsonl", { adapters: [codex] })
exporter.suspend()
deepEqual(
  events.map(({ type }) => type),
  [EventType.SUBAGENT_STARTED, EventType.SUBAGENT_ERROR],
)

deepEqual([eventSchema.title, eventSchema.required], ["SubagentEvent", ["seq", "type", "at", "subagent"]])
