import type { Rollcall } from "@agent-rollcall/core"
import type { Style } from "../terminal/style.ts"
import { clip } from "../terminal/width.ts"
import type { View } from "./view.ts"
import { detailOf, nameOf, STATUSES, statusOf } from "./words.ts"

/** A line for each change of a child's status, for a reader that cannot be redrawn. */
export function progressView(rollcall: Rollcall, { paint, width }: Style): View {
  const shown = new Map<string, string>()
  const waiting: Array<string> = []
  rollcall.subscribe(({ subagent }) => {
    const status = statusOf(subagent)
    if (shown.get(subagent.id) === status) return
    shown.set(subagent.id, status)
    const { symbol, colour } = STATUSES[subagent.status]
    const parent = subagent.parentId === null ? undefined : rollcall.get(subagent.parentId)
    const name = nameOf(subagent) + (parent === undefined ? "" : ` (under ${nameOf(parent)})`)
    const parts = [`${paint(colour, symbol)} ${name}`, paint(colour, status), clip(detailOf(subagent), width)]
    waiting.push(parts.join("  ").trimEnd())
  })
  const drain = () => waiting.splice(0)
  return { drain, finish: () => [...drain(), ...(shown.size === 0 ? [] : [""])] }
}
