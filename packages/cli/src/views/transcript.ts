import type { Item, ItemEvent, Rollcall, Subagent } from "@agent-rollcall/core"
import { safeLine, safeLines } from "@agent-rollcall/feed/internal/display"
import { safeJson } from "../terminal/sanitise.ts"
import type { Colour, Style } from "../terminal/style.ts"
import { collectFor } from "./collect.ts"
import { heading, verdict } from "./heading.ts"
import { lookUp, noMatch } from "./lookup.ts"
import type { View } from "./view.ts"

type Block = readonly [title: string, colour: Colour, body: string]

function formatInput(input: unknown): string {
  try {
    return typeof input === "string" ? input : input === undefined || input === null ? "" : safeJson(input)
  } catch {
    return "(nested too deeply to print)"
  }
}

function blockOf(item: Item, toolNames: ReadonlyMap<string, string>): Block {
  switch (item.kind) {
    case "text":
      return [item.role, "bold", item.text]
    case "tool_call":
      return [`→ ${item.name}`, "cyan", formatInput(item.input)]
    case "tool_result": {
      const name = toolNames.get(item.id) ?? "tool"
      return item.isError ? [`← ${name} failed`, "red", item.output] : [`← ${name}`, "cyan", item.output]
    }
    case "request":
      return [`? waits for ${item.reason}`, "yellow", item.summary ?? ""]
  }
}

/** The body is indented, so that a provider's text cannot pass for a title. */
function* renderBlock([title, colour, body]: Block, { paint }: Style): Generator<string> {
  yield paint(colour, safeLine(title))
  if (body !== "") for (const line of safeLines(body)) yield `  ${line}`.trimEnd()
  yield ""
}

function* renderItems(subagent: Subagent, events: ReadonlyArray<ItemEvent>, style: Style): Generator<string> {
  const prompted = events.some(({ item, run }) => run === 1 && item.kind === "text" && item.role === "user")
  if (!prompted && subagent.prompt !== null) yield* renderBlock(["prompt", "bold", subagent.prompt], style)
  if (events.length === 0) yield* ["The input has none of this subagent's messages or tool calls.", ""]

  const toolNames = new Map<string, string>()
  let shownRun = 1
  for (const { item, run } of events) {
    if (run !== shownRun) yield* [style.paint("dim", `── run ${run} ──`), ""]
    shownRun = run
    if (item.kind === "tool_call") toolNames.set(item.id, item.name)
    yield* renderBlock(blockOf(item, toolNames), style)
  }

  // A provider may forward a child's result but not the message that held it.
  const { result } = subagent
  if (result !== null && !events.some(({ item }) => item.kind === "text" && item.text.includes(result))) {
    yield* renderBlock(["result", "bold", result], style)
  }
}

/** What one child said and did, in full. */
export function transcriptView(rollcall: Rollcall, query: string, style: Style): View {
  const { byThread, listFor } = collectFor<ItemEvent>(query)
  rollcall.onItem((event) => listFor(event.subagentId)?.push(event))
  return {
    *finish() {
      const subagent = lookUp(query, rollcall.list())
      if (subagent === undefined) throw noMatch(query, rollcall.list())
      yield heading(subagent, style)
      yield ""
      yield* renderItems(subagent, byThread.get(subagent.id) ?? [], style)
      yield verdict(subagent, style)
    },
  }
}
