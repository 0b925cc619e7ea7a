import { isOpen, type RootRecord, type RootState, type Subagent, type Task } from "@agent-rollcall/core"
import {
  detailOf,
  formatDuration,
  formatSpent,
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
import type { Listing } from "../listing.ts"
import { clip, type ColouredText, fit, flow, pad, type Style, widthOf } from "../terminal/style.ts"
import { costOfAll, costOfChild, costOfTree, formatCost, UNNAMED } from "./cost.ts"

const GAP = "  "
const SYMBOL_WIDTH = 2
/** What a name may keep before a column is dropped, and what it takes at most unless the tree is deep. */
const NAME_WIDTH = { least: 12, most: 36 }
/** With less room than this, details that do not fit go under their rows. */
const DETAIL_WIDTH = 40

/** In the order shown. A narrow terminal loses them from the right. */
const COLUMNS = ["status", "duration", "tokens", "cost", "id"] as const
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
    return {
      subagent,
      branch: indent + (depth < maxIndent ? (isLast ? "└─ " : "├─ ") : `┊${depth + 1} `),
      underBranch: depth < maxIndent ? onward + (hasChildren ? "│ " : "  ") : `${indent}┊    `,
      name: nameOf(subagent),
      status: statusText(subagent),
      duration: durationOf(subagent, now),
      tokens: `${formatSpent(subagent.usage)} tok`,
      cost: formatCost(costOfChild(subagent)),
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

function unpricedIn({ subagents, roots }: Listing): Array<string> {
  const shown = new Set(subagents.map(({ rootId }) => rootId))
  const spenders = [...subagents, ...roots.filter(({ id }) => shown.has(id))]
  const models = new Set(spenders.flatMap(({ unpricedModels }) => unpricedModels))
  return Array.from(models, (model) => (model === UNNAMED ? "an unnamed model" : model))
}

export const NONE_SEEN = "No subagent was seen, but there may be some that this agent does not report."

export const lackIn = ({ roots }: Listing): string | undefined =>
  roots.some((root) => root.mayHaveUnseenChildren) ? "the agent may not have reported all" : undefined

/** `lack` says why some subagents may be missing. */
export function* renderTotals(listing: Listing, style: Style, lack = lackIn(listing)): Generator<string> {
  const { subagents, roots } = listing
  const counts = Object.entries(STATUSES).flatMap(([name, { colour }]): Array<ColouredText> => {
    const count = subagents.filter(({ status }) => status === name).length
    return count === 0 ? [] : [[`${count} ${name}`, colour]]
  })
  const input = subagents.reduce((sum, { usage }) => sum + usage.inputTokens, 0)
  const output = subagents.reduce((sum, { usage }) => sum + usage.outputTokens, 0)
  const complete = lack === undefined && subagents.every(({ usage }) => usage.complete)
  const unsplit = subagents.reduce((sum, { usage }) => sum + (usage.unsplitTokens ?? 0), 0)
  const split = `${formatTokens(input, complete)} tokens in, ${formatTokens(output, complete)} out`
  const tokens = unsplit === 0 ? split : `${split}, ${formatTokens(unsplit, complete)} not split`
  const cost = costOfAll(subagents, lack !== undefined)
  const dollars: Array<ColouredText> = cost === undefined ? [] : [[formatCost(cost)]]
  yield* flow([[subagentCount(subagents.length), "bold"], ...counts, [tokens], ...dollars], " · ", style)

  const costs = [cost, ...roots.map(({ tree }) => costOfTree(tree))].filter((each) => each !== undefined)
  const unpriced = costs.some(({ isComplete }) => !isComplete) ? unpricedIn(listing) : []
  const legend: Array<ColouredText> = []
  if (subagents.some(({ inferred }) => inferred)) legend.push(["* inferred, not reported", "dim"])
  if (!complete || costs.some(({ isComplete }) => !isComplete)) legend.push(["≥ more may have been spent", "dim"])
  if (costs.some(({ isEstimate }) => isEstimate)) legend.push(["~ estimated from prices", "dim"])
  if (unpriced.length > 0) legend.push([safeLine(`no price for ${unpriced.join(", ")}`), "dim"])
  if (lack !== undefined) legend.push([`subagents may be missing: ${lack}`, "yellow"])
  yield* flow(legend, "   ", style)
}

const STATES = {
  needs_input: ["needs input", "yellow"],
  working: ["working", "cyan"],
  monitoring: ["monitoring", "cyan"],
} satisfies Record<Exclude<RootState, "idle">, ColouredText>

function headingOf({ provider, rootId }: Subagent | Task, root: RootRecord | undefined, style: Style): string {
  const spans: Array<ColouredText> = [[safeLine(provider), "bold"], [" "], [safeLine(rootId), "dim"]]
  const cost = root && costOfTree(root.tree)
  if (root !== undefined && root.state !== "idle") spans.push([GAP], STATES[root.state])
  if (cost !== undefined) spans.push([`${GAP}${formatCost(cost)} in all`])
  return fit(spans, style)
}

export const taskLabel = ({ kind, description, id }: Task): string =>
  `${kind === "other" ? "task" : kind}: ${safeLine(description ?? "") || shortId(id)}`

function taskLine(task: Task, owner: Row | undefined, style: Style): string {
  const { symbol, colour } = STATUSES[task.status]
  const under = owner === undefined ? "" : ` (under ${owner.name})`
  return fit([["   "], [`${symbol} `, colour], [taskLabel(task)], [under, "dim"]], style)
}

function openTasksByRoot(tasks: ReadonlyArray<Task>): Map<string, [Task, ...Array<Task>]> {
  const byRoot = new Map<string, [Task, ...Array<Task>]>()
  for (const task of tasks.filter(({ status }) => isOpen(status))) {
    if (byRoot.get(task.rootId)?.push(task) === undefined) byRoot.set(task.rootId, [task])
  }
  return byRoot
}

/**
 * Each root that has subagents or open tasks, with those and a blank line. With `now`, as in a live view, an open child
 * shows how long it has run.
 */
export function* renderRoots({ subagents, roots, tasks }: Listing, style: Style, now?: number): Generator<string> {
  const maxIndent = Math.max(1, Math.min(12, Math.floor(style.width / 12)))
  const trees = inTreeOrder(subagents).map((placed) => rowsOf(placed, maxIndent, now))
  const layout = layOut(trees.flat(), style.width)
  const records = new Map(roots.map((root) => [root.id, root]))
  const unshown = openTasksByRoot(tasks)

  function* renderRoot(first: Subagent | Task, rows: ReadonlyArray<Row>): Generator<string> {
    yield headingOf(first, records.get(first.rootId), style)
    for (const row of rows) yield* renderRow(row, layout, style)
    for (const task of unshown.get(first.rootId) ?? []) {
      yield taskLine(
        task,
        rows.find(({ subagent }) => subagent.id === task.ownerId),
        style,
      )
    }
    unshown.delete(first.rootId)
    yield ""
  }

  for (const rows of trees) if (rows[0] !== undefined) yield* renderRoot(rows[0].subagent, rows)
  for (const [first] of unshown.values()) yield* renderRoot(first, [])
}

/** The lines of the tree, none wider than the terminal. */
export function* renderTree(listing: Listing, style: Style, lack?: string): Generator<string> {
  yield* renderRoots(listing, style)
  if (listing.subagents.length === 0) yield fit([[lackIn(listing) ? NONE_SEEN : "No subagents."]], style)
  else yield* renderTotals(listing, style, lack)
}
