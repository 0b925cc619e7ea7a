// What a view is, and the two that print a line for each change.

import type { Rollcall, Subagent, SubagentEvent } from "@agent-rollcall/core"
import { detailOf, nameOf, STATUSES, statusText } from "@agent-rollcall/feed/internal/display"
import { taskLabel } from "./tree.ts"
import { safeJson } from "../terminal/output.ts"
import { clip, type Style } from "../terminal/style.ts"

/** One way to show a Rollcall. It is made before any input is read, so that it can listen. */
export interface OutputView {
  /** Told which input the frames that follow are from. */
  readonly onInput?: (label: string) => void
  /** The lines that can be printed already. */
  readonly drain?: () => Iterable<string>
  /** The rest, once all input is read. */
  readonly finish: () => Iterable<string> | Promise<Iterable<string>>
}

export function eventsView(rollcall: Rollcall, isWanted = (_: Subagent) => true): OutputView {
  const waiting: Array<SubagentEvent> = []
  rollcall.subscribe((event) => isWanted(event.subagent) && waiting.push(event))
  function* drain() {
    for (const event of waiting.splice(0)) yield safeJson(event)
  }
  return { drain, finish: drain }
}

/** A line for each change of a child's or a background task's status, for a reader that cannot be redrawn. */
export function progressView(rollcall: Rollcall, { paint, width }: Style): OutputView {
  const shown = new Map<string, { readonly status: string; readonly name: string }>()
  const waiting: Array<string> = []
  rollcall.subscribe(({ subagent }) => {
    const status = statusText(subagent)
    const name = nameOf(subagent)
    const before = shown.get(subagent.id)
    if (before?.status === status) return
    shown.set(subagent.id, { status, name })
    const { symbol, colour } = STATUSES[subagent.status]
    const parent = subagent.parentId === null ? undefined : rollcall.get(subagent.parentId)
    // A name may come after the first line about a child.
    const formerly = before !== undefined && before.name !== name ? `, was ${before.name}` : ""
    const label = name + formerly + (parent === undefined ? "" : ` (under ${nameOf(parent)})`)
    const parts = [`${paint(colour, symbol)} ${label}`, paint(colour, status), clip(detailOf(subagent), width)]
    waiting.push(parts.join("  ").trimEnd())
  })
  rollcall.onTask((task) => {
    const [status, name] = [task.inferred ? `${task.status}*` : task.status, clip(taskLabel(task), width)]
    if (shown.get(task.id)?.status === status) return
    shown.set(task.id, { status, name })
    const { symbol, colour } = STATUSES[task.status]
    const owner = rollcall.get(task.ownerId)
    waiting.push(
      `${paint(colour, symbol)} ${name}${owner ? ` (under ${nameOf(owner)})` : ""}  ${paint(colour, status)}`,
    )
  })
  const drain = () => waiting.splice(0)
  return { drain, finish: () => [...drain(), ...(shown.size === 0 ? [] : [""])] }
}
