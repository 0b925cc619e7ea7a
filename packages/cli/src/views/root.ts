// How a conversation is named for a person.

import type { RootRecord, RootState, Subagent } from "@agent-rollcall/core"
import {
  costOfTree,
  formatCost,
  formatDuration,
  formatSpent,
  labelOf,
  safeLine,
  timeOfRoot,
} from "@agent-rollcall/feed/internal/display"
import type { Listing } from "../listing.ts"
import { tokensIn } from "../order.ts"
import { type ColouredText, fit, flow, type Style } from "../terminal/style.ts"

/** Such as `2026-03-31 14:00`. Empty for a number that is no date. */
export function localTime(at: number): string {
  const shifted = new Date(at - new Date(at).getTimezoneOffset() * 60_000)
  return Number.isNaN(shifted.getTime()) ? "" : shifted.toISOString().slice(0, -8).replace("T", " ")
}

/** What is known of open work. With `now`, as in a live view, it shows how long it has run. */
export interface Present extends Pick<Listing, "hostless"> {
  readonly now: number | undefined
}

const STATES = {
  needs_input: ["needs input", "yellow"],
  working: ["working", "cyan"],
  monitoring: ["monitoring", "cyan"],
} satisfies Record<Exclude<RootState, "idle">, ColouredText>

function factsOf(root: RootRecord, { now, hostless }: Present): Array<ColouredText> {
  const { state, cwd, startedAt, tree } = root
  const time = timeOfRoot(root, hostless?.get(root.id) ?? now)
  const tokens = tokensIn(tree.usage) === 0 ? "" : `${formatSpent(tree.usage)} tok`
  const spent = [tokens, formatCost(costOfTree(tree))].filter((figure) => figure !== "").join(", ")
  return [
    hostless?.has(root.id) ? ["host gone", "magenta"] : state === "idle" ? [""] : STATES[state],
    [safeLine(cwd ?? ""), "cyan"],
    [startedAt === null ? "" : localTime(startedAt)],
    [time ? formatDuration(time) : ""],
    [spent && `${spent} in all`],
  ]
}

/** Its title, and under that the id that `--root` takes, with what else is known. */
export function* renderHeading(
  { provider, rootId }: Pick<Subagent, "provider" | "rootId">,
  root: RootRecord | undefined,
  style: Style,
  present: Present,
): Generator<string> {
  const title = labelOf(root?.title)
  if (title !== "") yield fit([[title, "bold"]], style)
  const id: ColouredText = [safeLine(`${provider} ${rootId}`), title === "" ? "bold" : "dim"]
  const facts = root === undefined ? [] : factsOf(root, present).filter(([text]) => text !== "")
  yield* flow([id, ...facts], "  ", style)
}
