// What one child said and did, for a person or as JSON.

import type { Item, Rollcall, Subagent, TranscriptGap, TranscriptItem, TranscriptPage } from "@agent-rollcall/core"
import { safeLine, safeLines } from "@agent-rollcall/feed/internal/display"
import { printDiagnostics, safeJson } from "../terminal/output.ts"
import { type Colour, type Style, styleOf } from "../terminal/style.ts"
import { findChild, heading, renderOutcome } from "./child.ts"
import { jsonLines } from "./records.ts"
import type { OutputView } from "./view.ts"

/** The command prints a transcript as one page. */
export const WHOLE = { limit: Number.MAX_SAFE_INTEGER }

const WHY_NOT_WHOLE = {
  still_open: "the subagent is still at work",
  not_kept: "it was not kept, and no saved file of the provider has it",
  partly_kept: "only a part was kept, and no saved file of the provider has the rest",
  partly_reported: "the provider did not send all of it, or some of it could not be read",
  end_not_seen: "the subagent's end was not seen, so it may have gone on",
  reordered: "its order changed while it was read",
} satisfies Record<TranscriptGap, string>

const STEP_MARKS = { pending: "○", in_progress: "●", completed: "✓" }

type Request = Extract<Item, { readonly kind: "request" }>
type Block = readonly [title: string, colour: Colour, body: string]

/** By the key of the item that each came after. A transcript has no requests, but a replay sees them. */
type Requests = ReadonlyMap<string, ReadonlyArray<Request>>

const AT_START = ""
const keyOf = ({ kind, id }: TranscriptItem): string => `${kind} ${id}`

function formatInput(input: unknown): string {
  try {
    return typeof input === "string" ? input : input === undefined || input === null ? "" : safeJson(input)
  } catch {
    return "(nested too deeply to print)"
  }
}

function blockOf(item: TranscriptItem | Request, toolNames: ReadonlyMap<string, string>): Block {
  switch (item.kind) {
    case "text":
      return [item.role, "bold", item.text]
    case "reasoning":
      return ["reasoning", "dim", item.text]
    case "plan": {
      const steps = item.steps.map(({ status, text }) => `${STEP_MARKS[status]} ${safeLine(text)}`)
      return ["plan", "magenta", [...(item.text ? [item.text] : []), ...steps].join("\n")]
    }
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

function* renderItems(
  { prompt, result }: Subagent,
  items: ReadonlyArray<TranscriptItem>,
  requests: Requests,
  style: Style,
): Generator<string> {
  const toolNames = new Map<string, string>()
  function* requestsAfter(key: string): Generator<string> {
    for (const request of requests.get(key) ?? []) yield* renderBlock(blockOf(request, toolNames), style)
  }

  const prompted = items.some((item) => item.run === 1 && item.kind === "text" && item.role === "user")
  if (!prompted && prompt !== null) yield* renderBlock(["prompt", "bold", prompt], style)
  if (items.length === 0) yield* ["The input has none of this subagent's messages or tool calls.", ""]
  yield* requestsAfter(AT_START)
  let shownRun = 1
  for (const item of items) {
    if (item.run !== shownRun) yield* [style.paint("dim", `── run ${item.run} ──`), ""]
    shownRun = item.run
    if (item.kind === "tool_call") toolNames.set(item.id, item.name)
    yield* renderBlock(blockOf(item, toolNames), style)
    yield* requestsAfter(keyOf(item))
  }

  // A provider may forward a child's result but not the message that held it.
  if (result !== null && !items.some((item) => item.kind === "text" && item.text.includes(result))) {
    yield* renderBlock(["result", "bold", result], style)
  }
}

export function* renderTranscript(
  subagent: Subagent,
  { items, ...rest }: TranscriptPage,
  json: boolean,
  { requests = new Map(), isHostGone = false }: { requests?: Requests | undefined; isHostGone?: boolean } = {},
): Generator<string> {
  if (json) {
    yield '{"items":['
    yield* jsonLines(items)
    return yield `],${safeJson(rest).slice(1)}`
  }
  const style = styleOf(process.stdout)
  yield* [heading(subagent, style), ""]
  yield* renderItems(subagent, items, requests, style)
  yield* renderOutcome(subagent, style, isHostGone)
  const gap = rest.incompleteReason
  if (gap !== null) yield style.paint("yellow", `This transcript may not be whole: ${WHY_NOT_WHOLE[gap]}.`)
}

/** By child. */
function collectRequests(rollcall: Rollcall): ReadonlyMap<string, Requests> {
  const latestKeys = new Map<string, string>()
  const byChild = new Map<string, Map<string, Array<Request>>>()
  rollcall.onTranscript(({ subagentId, item }) => latestKeys.set(subagentId, keyOf(item)))
  rollcall.onItem(({ subagentId, item }) => {
    if (item.kind !== "request") return
    const requests = byChild.get(subagentId) ?? new Map<string, Array<Request>>()
    const key = latestKeys.get(subagentId) ?? AT_START
    byChild.set(subagentId, requests.set(key, [...(requests.get(key) ?? []), item]))
  })
  return byChild
}

/** Of a child that is replayed. */
export function transcriptView(rollcall: Rollcall, query: string, json: boolean): OutputView {
  const requests = collectRequests(rollcall)
  return {
    async finish() {
      const subagent = findChild(query, rollcall.list(), "the input")
      const endDiagnostics = printDiagnostics(rollcall, "rollcall")
      const page = await rollcall.transcript(subagent.id, WHOLE).finally(endDiagnostics)
      return renderTranscript(subagent, page, json, { requests: requests.get(subagent.id) })
    },
  }
}
