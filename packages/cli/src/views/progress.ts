import type { Rollcall } from "@agent-rollcall/core"
import { detailOf, nameOf, STATUSES, statusOf } from "@agent-rollcall/feed/internal/display"
import type { Style } from "../terminal/style.ts"
import { clip } from "../terminal/width.ts"
import type { View } from "./view.ts"

/** A line for each change of a child's status, for a reader that cannot be redrawn. */
export function progressView(rollcall: Rollcall, { paint, width }: Style): View {
  const shown = new Map<string, { readonly status: string; readonly name: string }>()
  const waiting: Array<string> = []
  rollcall.subscribe(({ subagent }) => {
    const status = statusOf(subagent)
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
  const drain = () => waiting.splice(0)
  return { drain, finish: () => [...drain(), ...(shown.size === 0 ? [] : [""])] }
}
