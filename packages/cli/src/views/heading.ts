import type { Subagent } from "@agent-rollcall/core"
import { detailOf, nameOf, safeLine, STATUSES, statusOf } from "@agent-rollcall/feed/internal/display"
import type { Style } from "../terminal/style.ts"

/** Which child a page is about. */
export const heading = (subagent: Subagent, { paint }: Style) =>
  `${paint("bold", nameOf(subagent))} ${paint("dim", safeLine(`${subagent.provider} ${subagent.id}`))}`

/** Where it stands in the end. */
export function verdict(subagent: Subagent, { paint }: Style): string {
  const { symbol, colour } = STATUSES[subagent.status]
  return `${paint(colour, `${symbol} ${statusOf(subagent)}`)}  ${detailOf(subagent)}`.trimEnd()
}
