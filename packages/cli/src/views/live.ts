import { isOpen, type Subagent } from "@agent-rollcall/core"
import type { Style } from "../terminal/style.ts"
import { fit } from "../terminal/width.ts"
import { renderRoots, renderTotals } from "./tree.ts"

function openAndAncestors(subagents: ReadonlyArray<Subagent>): Array<Subagent> {
  const kept = new Set<string | null>()
  for (const { id, parentId, status } of subagents.toReversed()) {
    if (isOpen(status) || kept.has(id)) kept.add(id).add(parentId)
  }
  return subagents.filter(({ id }) => kept.has(id))
}

/** One frame of a run, in at most `height` lines. Where room is short, the children that have ended give way first. */
export function renderLive(
  subagents: ReadonlyArray<Subagent>,
  status: string,
  style: Style,
  height: number,
  now: number,
): Array<string> {
  const foot = [...(subagents.length === 0 ? [] : renderTotals(subagents, style)), fit([[status, "dim"]], style)]
  const room = height - foot.length
  if (room < 1) return foot.slice(-height)
  if (subagents.length <= room) {
    const whole = [...renderRoots(subagents, style, now)]
    if (whole.length <= room) return [...whole, ...foot]
  }
  const rows = [...renderRoots(openAndAncestors(subagents).slice(0, room), style, now)].slice(0, -1).slice(0, room - 1)
  return [...rows, fit([["… the whole tree comes at the end", "dim"]], style), ...foot]
}
