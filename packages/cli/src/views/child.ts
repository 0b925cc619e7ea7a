// The views of one child, whom a person names: why it has its status, and what it said and did.

import type { Item, ItemEvent, Rollcall, Subagent, Trace } from "@agent-rollcall/core"
import {
  detailOf,
  nameOf,
  safeLine,
  safeLines,
  STATUSES,
  statusText,
  WHY_A_LOWER_BOUND,
} from "@agent-rollcall/feed/internal/display"
import { CommandFailure } from "../failure.ts"
import { safeJson } from "../terminal/output.ts"
import type { Colour, Style } from "../terminal/style.ts"
import type { OutputView } from "./view.ts"

interface Named {
  readonly id: string
  readonly name: string | null
}

const LISTED = 5

function describe(candidates: ReadonlyArray<Named>): string {
  const listed = candidates.slice(0, LISTED).map(({ id, name }) => (name === null ? id : `${id} (${name})`))
  return listed.join(", ") + (candidates.length > LISTED ? ` and ${candidates.length - LISTED} more` : "")
}

/** Finds what a person means by an id, a name as the tree shows it, or the start or end of an id. */
function lookUp<A extends Named>(query: string, candidates: ReadonlyArray<A>): A | undefined {
  const shown = (name: string | null) => safeLine(name ?? "")
  const fromBestToWorst: ReadonlyArray<(candidate: Named) => boolean> = [
    ({ id }) => id === query,
    ({ name }) => shown(name) === query,
    ({ name }) => query.endsWith("…") && shown(name).startsWith(query.slice(0, -1)),
    ({ id }) => id.startsWith(query) || id.endsWith(query),
  ]
  for (const matches of fromBestToWorst) {
    const found = candidates.filter(matches)
    if (found.length > 1) throw new CommandFailure(`"${query}" matches ${found.length} subagents: ${describe(found)}.`)
    if (found.length === 1) return found[0]
  }
  return undefined
}

const noMatch = (query: string, subagents: ReadonlyArray<Named>) =>
  new CommandFailure(
    `No subagent matches "${query}"; the input has ${subagents.length === 0 ? "none" : describe(subagents)}.`,
  )

/**
 * Keeps entries for each thread that `query` may turn out to mean. A name or a part of an id is resolved only at the
 * end of the input, so that is every thread, unless one has exactly that id.
 */
function collectFor<A>(query: string) {
  const byThread = new Map<string, Array<A>>()

  /** The list to add to, or undefined for a thread that cannot be meant. */
  function listFor(id: string): Array<A> | undefined {
    const known = byThread.get(id)
    if (known || byThread.has(query)) return known
    if (id === query) byThread.clear()
    const list: Array<A> = []
    byThread.set(id, list)
    return list
  }

  return { byThread, listFor }
}

/** Which child a page is about. */
const heading = (subagent: Subagent, { paint }: Style) =>
  `${paint("bold", nameOf(subagent))} ${paint("dim", safeLine(`${subagent.provider} ${subagent.id}`))}`

/** Where it stands in the end. */
function verdict(subagent: Subagent, { paint }: Style): string {
  const { symbol, colour } = STATUSES[subagent.status]
  return `${paint(colour, `${symbol} ${statusText(subagent)}`)}  ${detailOf(subagent)}`.trimEnd()
}

/** A decision, or the same decision many times in a row, as a stream of deltas gives. */
interface Step {
  readonly input: string
  readonly trace: Trace
  count: number
  lastLine: number | null
}

const sameDecision = (a: Trace, b: Trace) =>
  a.signal === b.signal &&
  a.rule === b.rule &&
  a.reason === b.reason &&
  a.status === b.status &&
  a.run === b.run &&
  a.visible === b.visible

function* renderSteps(steps: ReadonlyArray<Step>, { paint }: Style): Generator<string> {
  const rows = steps.map(({ input, trace, count, lastLine }) => ({
    colour: STATUSES[trace.status].colour,
    place: safeLine(trace.line === null ? input : `${input}:${trace.line}`),
    signal: safeLine(trace.signal),
    state: `${trace.status}${trace.run > 1 ? `, run ${trace.run}` : ""}${trace.visible ? "" : " (hidden)"}`,
    rule: safeLine(`rule ${trace.rule}: ${trace.reason}`),
    repeats: count === 1 ? "" : ` (×${count}${lastLine === null ? "" : `, to line ${lastLine}`})`,
  }))
  const widest = (cell: "place" | "signal" | "state") => rows.reduce((most, row) => Math.max(most, row[cell].length), 0)
  const widths = { place: widest("place"), signal: widest("signal"), state: widest("state") }
  for (const { colour, place, signal, state, rule, repeats } of rows) {
    yield [
      paint("dim", place.padEnd(widths.place)),
      signal.padEnd(widths.signal),
      paint(colour, `→ ${state.padEnd(widths.state)}`),
      rule + paint("dim", repeats),
    ].join("  ")
  }
}

/** Every decision about one thread. It may be one that never registered: "why is it missing?" has an answer too. */
export function explainView(rollcall: Rollcall, query: string, style: Style): OutputView {
  const { byThread, listFor } = collectFor<Step>(query)
  let input = ""
  rollcall.onTrace((trace) => {
    const steps = listFor(trace.subagentId)
    const last = steps?.at(-1)
    if (last?.input === input && sameDecision(last.trace, trace)) {
      last.count++
      last.lastLine = trace.line
    } else steps?.push({ input, trace, count: 1, lastLine: trace.line })
  })

  return {
    onInput(label) {
      input = label
    },
    *finish() {
      const threads = Array.from(byThread.keys(), (id) => ({ id, name: null }))
      const found = byThread.has(query) ? { id: query } : (lookUp(query, rollcall.list()) ?? lookUp(query, threads))
      if (found === undefined) throw noMatch(query, rollcall.list())
      const subagent = rollcall.get(found.id)
      yield subagent ? heading(subagent, style) : style.paint("bold", safeLine(found.id))
      yield ""
      yield* renderSteps(byThread.get(found.id) ?? [], style)
      yield ""
      yield subagent ? verdict(subagent, style) : "Not a subagent: it is a root, or was never registered under one."
      const reason = subagent?.usage.incompleteReason
      if (reason) yield style.paint("dim", `Its usage is a lower bound: ${WHY_A_LOWER_BOUND[reason]}.`)
    },
  }
}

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
export function transcriptView(rollcall: Rollcall, query: string, style: Style): OutputView {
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
