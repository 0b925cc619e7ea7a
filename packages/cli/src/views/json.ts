import type { Rollcall, Subagent, SubagentEvent } from "@agent-rollcall/core"
import { safeJson } from "../terminal/sanitise.ts"
import type { View } from "./view.ts"

/** One document, written a subagent at a time. */
export function* renderJson(subagents: ReadonlyArray<Subagent>): Generator<string> {
  yield '{"subagents":['
  for (const [index, subagent] of subagents.entries()) {
    yield safeJson(subagent) + (index < subagents.length - 1 ? "," : "")
  }
  yield "]}"
}

export function eventsView(rollcall: Rollcall, isWanted = (_: Subagent) => true): View {
  const waiting: Array<SubagentEvent> = []
  rollcall.subscribe((event) => isWanted(event.subagent) && waiting.push(event))
  function* drain() {
    for (const event of waiting.splice(0)) yield safeJson(event)
  }
  return { drain, finish: drain }
}
