// Saved sessions for a terminal: their list, and what their subagents spent.

import {
  type Cost,
  formatCost,
  formatDuration,
  formatTokens,
  safeLine,
  subagentCount,
} from "@agent-rollcall/feed/internal/display"
import type { SavedSession } from "@agent-rollcall/node"
import type { Measure } from "../listing.ts"
import type { Group, Grouping, RankedSession, Total } from "../spend/totals.ts"
import { clip, type ColouredText, fit, flow, pad, type Style, widthOf } from "../terminal/style.ts"
import { legendOf } from "./cost.ts"
import { localTime } from "./root.ts"

const GAP = "  "
const LEAST_KEY_WIDTH = 12

const costOf = ({ usd, usdEstimated, usdComplete }: Total): Cost | undefined =>
  usd === null || (usd === 0 && !usdComplete) ? undefined : { usd, isEstimate: usdEstimated, isComplete: usdComplete }

const cellsOf = (total: Total) => ({
  subagents: String(total.subagents),
  time: total.timeMs === 0 ? "" : formatDuration(total.timeMs),
  tokens: formatTokens(total.tokens, total.tokensComplete),
  cost: formatCost(costOf(total)) || (total.unpricedModels.length > 0 ? "no price" : ""),
})

function phrasesOf(total: Total): Array<ColouredText> {
  const { time, tokens, cost } = cellsOf(total)
  return [cost, `${tokens} tok`, time].flatMap((text): Array<ColouredText> => (text === "" ? [] : [[text]]))
}

type Listed = SavedSession & Partial<Pick<RankedSession, "ran" | "spend">>

/** When it ran, once it has been read. A file's own time may be only that of a copy. */
function dateOf({ updatedAt, ran }: Listed): string {
  if (ran === undefined) return localTime(updatedAt)
  if (ran === null) return `written ${localTime(updatedAt)}`
  const [start, lastDay] = [localTime(ran.from), localTime(ran.to).split(" ")[0] ?? ""]
  return start.startsWith(lastDay) ? start : `${start} to ${lastDay}`
}

export function* renderSessions(sessions: ReadonlyArray<Listed>, style: Style): Generator<string> {
  for (const session of sessions) {
    const { provider, subagents, title, cwd, path, spend } = session
    yield fit(
      [
        [`${dateOf(session)}  `],
        [safeLine(provider), "bold"],
        [`  ${subagentCount(spend?.subagents ?? subagents)}  `],
        [cwd === null ? "" : `${safeLine(cwd)}  `, "cyan"],
        [safeLine(title ?? "")],
      ],
      style,
    )
    if (spend !== undefined) {
      for (const line of flow(phrasesOf(spend), " · ", { ...style, width: style.width - GAP.length })) yield GAP + line
    }
    // Never cut, since it is there to be copied.
    yield `  ${style.paint("dim", safeLine(path))}`
  }
}

export function renderLegend(total: Total, lack: string | undefined, style: Style): Iterable<string> {
  const { tokensComplete, unpricedModels } = total
  return flow(legendOf({ hasLowerBound: !tokensComplete, costs: [costOf(total)], unpricedModels, lack }), "   ", style)
}

export function renderSum(total: Total, sessions: number, style: Style): Iterable<string> {
  const count = `${subagentCount(total.subagents)} in ${sessions} session${sessions === 1 ? "" : "s"}`
  return flow([[count, "bold"], ...phrasesOf(total)], " · ", style)
}

/** In the order shown. A narrow terminal loses them from the left, and last the one that is sorted by. */
const COLUMNS = ["subagents", "time", "tokens", "cost"] as const

export function* renderGroups(
  groups: ReadonlyArray<Group>,
  total: Total,
  { by, measure }: { readonly by: Grouping; readonly measure: Measure | undefined },
  style: Style,
): Generator<string> {
  const rows = [
    { key: by, subagents: "subagents", time: "time", tokens: "tokens", cost: "cost" },
    ...groups.map((group) => ({ ...cellsOf(group), key: safeLine(group.key ?? "") || `(no ${by})` })),
    { ...cellsOf(total), key: "total" },
  ]
  const widest = (column: keyof (typeof rows)[number]) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[column])), 0)
  const columns = COLUMNS.map((column) => [column, GAP.length + widest(column)] as const)
  const room = () => columns.reduce((left, [, width]) => left - width, style.width)
  const leastKey = Math.min(widest("key"), LEAST_KEY_WIDTH)
  while (columns.length > 1 && room() < leastKey)
    columns.splice(
      columns.findIndex(([column]) => column !== measure),
      1,
    )
  const keyWidth = Math.max(1, Math.min(widest("key"), room()))
  for (const [index, row] of rows.entries()) {
    const line =
      pad(clip(row.key, keyWidth), keyWidth) + columns.map(([column, width]) => row[column].padStart(width)).join("")
    yield fit([[line.trimEnd(), index === 0 ? "dim" : index === rows.length - 1 ? "bold" : undefined]], style)
  }
}
