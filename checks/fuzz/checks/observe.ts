import {
  createRollcall,
  type Diagnostic,
  isOpen,
  type Limits,
  manualClock,
  type Rollcall,
  type Subagent,
} from "@agent-rollcall/core"
import { UnreadableInput } from "@agent-rollcall/node"
import * as Schema from "effect/Schema"
import { ItemEvent, SubagentEvent } from "../../../packages/core/src/schemas.ts"
import { orderFaults } from "../../../packages/testkit/src/conformance/order.ts"
import { expectSame, Fault, show } from "./fault.ts"

/** Gives an input to a Rollcall, in one of the ways that must all agree, and ends its connections. */
export type Way = (rollcall: Rollcall) => unknown

/** All that an app can see of one input. */
export interface Observed {
  /** Why the input as a whole was refused. */
  refusal: string | null
  readonly diagnostics: Array<Diagnostic>
  readonly events: Array<SubagentEvent>
  readonly items: Array<ItemEvent>
  readonly turns: Array<unknown>
  subagents: ReadonlyArray<Subagent>
  /** Roots and tasks at the end. */
  overview: unknown
  openTasks: number
  /** What the way returned, such as its tags. */
  returned: unknown
}

/** A tool's input may be nested deeper than a comparison can follow. */
function shallow(value: unknown, depth = 12): unknown {
  if (typeof value !== "object" || value === null) return value
  return depth === 0 ? "deep" : Object.entries(value).map(([key, each]) => [key, shallow(each, depth - 1)])
}

const PRICE = { input: 3, output: 15 }

/** A shortcut may depend on who listens: `all` asks for everything, and `none` only reads the list at the end. */
export type Listeners = "all" | "usual" | "none"

export async function observe(way: Way, listeners: Listeners = "usual", limits?: Partial<Limits>): Promise<Observed> {
  const rollcall = createRollcall({
    clock: manualClock(),
    limits,
    prices: () => PRICE,
    transcripts: listeners === "all",
  })
  const seen: Observed = {
    refusal: null,
    diagnostics: [],
    events: [],
    items: [],
    turns: [],
    subagents: [],
    overview: null,
    openTasks: 0,
    returned: null,
  }
  if (listeners === "all") for (const listen of [rollcall.onTrace, rollcall.onDelta, rollcall.onRoot]) listen(() => {})
  if (listeners !== "none") {
    rollcall.subscribe((event) => seen.events.push(event))
    rollcall.onDiagnostic((diagnostic) => seen.diagnostics.push(diagnostic))
    rollcall.onTurn((turn) => seen.turns.push(turn))
    rollcall.onItem(({ item, ...event }) =>
      seen.items.push({ ...event, item: item.kind === "tool_call" ? { ...item, input: shallow(item.input) } : item }),
    )
  }
  try {
    seen.returned = await way(rollcall)
  } catch (error) {
    if (!(error instanceof UnreadableInput)) throw error
    seen.refusal = error.message
  }
  seen.subagents = rollcall.list()
  seen.overview = [rollcall.roots(), rollcall.tasks()]
  seen.openTasks = rollcall.tasks({ status: "running" }).length
  return seen
}

const validateEvent = Schema.validateEither(SubagentEvent)
const validateItem = Schema.validateEither(ItemEvent)

/** What holds for any input at all. */
export function expectSound({ diagnostics, events, items, subagents, openTasks }: Observed): void {
  const failure = diagnostics.find(({ code }) => code === "adapter_failed" || code === "listener_failed")
  if (failure) throw new Fault(failure.message, `line ${failure.line}`)
  for (const result of [...events.map((each) => validateEvent(each)), ...items.map((each) => validateItem(each))]) {
    if (result._tag === "Left") throw new Fault("Events and items fit their Schema", lastLines(result.left.message))
  }
  const [disorder] = orderFaults(events)
  if (disorder !== undefined) throw new Fault("Events are in order", disorder)
  const open = subagents.find(({ status }) => isOpen(status))
  if (open) throw new Fault("Nothing is open after the end", show(open))
  if (openTasks > 0) throw new Fault("No task is open after the end", `${openTasks} are`)
}

const lastLines = (text: string) =>
  text
    .split("\n")
    .filter((line) => /\["|Expected|missing/.test(line))
    .map((line) => line.replace(/^[\s│├└─]+/, "").slice(0, 120))
    .join(" ")

/** Holds a fast way to the slow one's result, with listeners and without. */
export async function expectAgreement(promise: string, fast: Way, slow: Observed, limits?: Partial<Limits>) {
  expectSame(promise, await observe(fast, "usual", limits), slow)
  const { subagents, returned } = await observe(fast, "none", limits)
  expectSame(`${promise}, with no listener`, [subagents, returned], [slow.subagents, slow.returned])
}
