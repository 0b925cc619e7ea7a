import type { Subagent } from "@agent-rollcall/core"
import { safeLine } from "../terminal/sanitise.ts"
import type { Style } from "../terminal/style.ts"
import { detailOf, nameOf, STATUSES, statusOf } from "./words.ts"

/** Which child a page is about. */
export const heading = (subagent: Subagent, { paint }: Style) =>
  `${paint("bold", nameOf(subagent))} ${paint("dim", safeLine(`${subagent.provider} ${subagent.id}`))}`

/** Where it stands in the end. */
export function verdict(subagent: Subagent, { paint }: Style): string {
  const { symbol, colour } = STATUSES[subagent.status]
  return `${paint(colour, `${symbol} ${statusOf(subagent)}`)}  ${detailOf(subagent)}`.trimEnd()
}
