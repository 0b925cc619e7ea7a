import { isOpen, type Subagent } from "@agent-rollcall/core"
import {
  detailOf,
  formatDuration,
  formatTokens,
  inTreeOrder,
  nameOf,
  type Placed,
  safeLine,
  shortId,
  STATUSES,
  statusText,
  subagentCount,
} from "@agent-rollcall/feed/internal/display"
import { clip, type ColouredText, fit, flow, pad, type Style, widthOf } from "../terminal/style.ts"

const GAP = "  "
const SYMBOL_WIDTH = 2
/** What a name may keep before a column is dropped, and what it takes at most unless the tree is deep. */
const NAME_WIDTH = { least: 12, most: 36 }
/** With less room than this, details that do not fit go under their rows. */
const DETAIL_WIDTH = 40

/** In the order shown. A narrow terminal loses them from the right. */
const COLUMNS = ["status", "duration", "tokens", "id"] as const
type Column = (typeof COLUMNS)[number]

interface Row extends Record<Column, string> {
  readonly subagent: Subagent
  readonly branch: string
  /** The lines of the tree that pass a detail under this row. */
  readonly underBranch: string
  readonly name: string
  readonly detail: string
}

interface Layout {
  /** Of the branch, the symbol and the name together. */
  readonly labelWidth: number
  readonly columns: ReadonlyArray<readonly [Column, width: number]>
  readonly detailsBelow: boolean
}

function durationOf({ status, startedAt, endedAt }: Subagent, now: number | undefined): string {
  const end = isOpen(status) ? (now ?? null) : endedAt
  return startedAt === null || end === null || end < startedAt ? "" : formatDuration(end - startedAt)
}

/** Past `maxIndent` levels, a row gives its depth as a number. */
function rowsOf(placed: ReadonlyArray<Placed>, maxIndent: number, now: number | undefined): Array<Row> {
  const indents = [""]
  return placed.map(({ subagent, depth, isLast, hasChildren }) => {
    const indent = indents[Math.min(depth, maxIndent)] ?? ""
    const onward = indent + (isLast ? "   " : "│  ")
    if (depth < maxIndent) indents[depth + 1] = onward
    const { inputTokens, outputTokens, complete } = subagent.usage
    return {
      subagent,
      branch: indent + (depth < maxIndent ? (isLast ? "└─ " : "├─ ") : `┊${depth + 1} `),
      underBranch: depth < maxIndent ? onward + (hasChildren ? "│ " : "  ") : `${indent}┊    `,
      name: nameOf(subagent),
      status: statusText(subagent),
      duration: durationOf(subagent, now),
      tokens: `${formatTokens(inputTokens + outputTokens, complete)} tok`,
      id: shortId(subagent.id),
      detail: detailOf(subagent),
    }
  })
}

function layOut(rows: ReadonlyArray<Row>, width: number): Layout {
  const widest = (measure: (row: Row) => number) => rows.reduce((most, row) => Math.max(most, measure(row)), 0)
  const label = (nameWidth: number) =>
    widest(({ branch, name }) => branch.length + SYMBOL_WIDTH + Math.min(widthOf(name), nameWidth))
  const columns = COLUMNS.map((column) => [column, widest((row) => widthOf(row[column]))] as const).filter(
    ([, columnWidth]) => columnWidth > 0,
  )
  const room = () => columns.reduce((left, [, columnWidth]) => left - GAP.length - columnWidth, width)
  const leastLabel = label(NAME_WIDTH.least)
  while (columns.length > 0 && room() < leastLabel) columns.pop()

  const labelWidth = Math.min(label(NAME_WIDTH.most), room())
  const detailRoom = room() - labelWidth - GAP.length
  const detailsBelow = detailRoom < DETAIL_WIDTH && rows.some(({ detail }) => clip(detail, detailRoom) !== detail)
  return { labelWidth, columns, detailsBelow }
}

function* renderRow(row: Row, { labelWidth, columns, detailsBelow }: Layout, style: Style): Generator<string> {
  const { symbol, colour } = STATUSES[row.subagent.status]
  const nameWidth = labelWidth - row.branch.length - SYMBOL_WIDTH
  const detail: ColouredText = [row.detail, row.subagent.status === "failed" ? "red" : undefined]
  const spans: Array<ColouredText> = [
    [row.branch, "dim"],
    [`${symbol} `, colour],
    [pad(clip(row.name, nameWidth), nameWidth), "bold"],
  ]
  for (const [column, width] of columns) {
    const text = row[column]
    if (column === "status") spans.push([GAP + pad(text, width), colour])
    else if (column === "id") spans.push([GAP + pad(text, width), "dim"])
    else spans.push([GAP + text.padStart(width)])
  }
  yield fit(detailsBelow || row.detail === "" ? spans : [...spans, [GAP], detail], style)
  if (detailsBelow && row.detail !== "") yield fit([[row.underBranch, "dim"], detail], style)
}

export function* renderTotals(subagents: ReadonlyArray<Subagent>, style: Style, lacksSome = false): Generator<string> {
  const counts = Object.entries(STATUSES).flatMap(([name, { colour }]): Array<ColouredText> => {
    const count = subagents.filter(({ status }) => status === name).length
    return count === 0 ? [] : [[`${count} ${name}`, colour]]
  })
  const input = subagents.reduce((sum, { usage }) => sum + usage.inputTokens, 0)
  const output = subagents.reduce((sum, { usage }) => sum + usage.outputTokens, 0)
  const complete = !lacksSome && subagents.every(({ usage }) => usage.complete)
  const tokens = `${formatTokens(input, complete)} tokens in, ${formatTokens(output, complete)} out`
  yield* flow([[subagentCount(subagents.length), "bold"], ...counts, [tokens]], " · ", style)

  const legend: Array<ColouredText> = []
  if (subagents.some(({ inferred }) => inferred)) legend.push(["* inferred, not reported", "dim"])
  if (!complete) legend.push(["≥ more may have been spent", "dim"])
  if (lacksSome) legend.push(["subagents may be missing: see the warnings", "yellow"])
  yield* flow(legend, "   ", style)
}

/** The rows of each root, and a blank line. With `now`, as in a live view, an open child shows how long it has run. */
export function* renderRoots(subagents: ReadonlyArray<Subagent>, style: Style, now?: number): Generator<string> {
  const maxIndent = Math.max(1, Math.min(12, Math.floor(style.width / 12)))
  const trees = inTreeOrder(subagents).map((placed) => rowsOf(placed, maxIndent, now))
  const layout = layOut(trees.flat(), style.width)
  for (const rows of trees) {
    for (const [index, row] of rows.entries()) {
      const { provider, rootId } = row.subagent
      if (index === 0) {
        yield fit([[safeLine(provider), "bold"], [" "], [safeLine(rootId), "dim"]], style)
      }
      yield* renderRow(row, layout, style)
    }
    yield ""
  }
}

/** The lines of the tree, none wider than the terminal. `subagents` has parents before their children. */
export function* renderTree(subagents: ReadonlyArray<Subagent>, style: Style, lacksSome = false): Generator<string> {
  if (subagents.length === 0) return yield fit([["No subagents."]], style)
  yield* renderRoots(subagents, style)
  yield* renderTotals(subagents, style, lacksSome)
}
