import { isOpen, type RootRecord, type Subagent, type Task } from "@agent-rollcall/core"
import {
  costOfAll,
  costOfChild,
  costOfTree,
  formatCost,
  formatDuration,
  formatSpent,
  formatTokens,
  inTreeOrder,
  labelOf,
  nameOf,
  type Placed,
  safeLine,
  shortId,
  STATUSES,
  subagentCount,
  timeOf,
  unpricedIn,
} from "@agent-rollcall/feed/internal/display"
import type { Listing, Measure } from "../listing.ts"
import { clip, type ColouredText, fit, flow, pad, type Style, widthOf } from "../terminal/style.ts"
import { HOST_GONE, standingOf } from "./child.ts"
import { legendOf } from "./cost.ts"
import { type Present, renderHeading } from "./root.ts"

const GAP = "  "
const SYMBOL_WIDTH = 2
/** What a name may keep before a column is dropped, and what it takes at most unless the tree is deep. */
const NAME_WIDTH = { least: 12, most: 36 }
/** With less room than this, details that do not fit go under their rows. */
const DETAIL_WIDTH = 40

const PLACE_WIDTH = 20

/** In the order shown. A narrow terminal loses them from the right, and last the one that is sorted by. */
const COLUMNS = ["status", "time", "tokens", "cost", "id", "place"] as const
type Column = (typeof COLUMNS)[number]

interface Row extends Record<Column, string> {
  readonly subagent: Subagent
  readonly symbol: string
  readonly colour: ReturnType<typeof standingOf>["colour"]
  readonly branch: string
  /** The lines of the tree that pass a detail under this row. */
  readonly underBranch: string
  readonly name: string
  readonly detail: string
  readonly earlierFailure: string
}

interface Layout {
  /** Of the branch, the symbol and the name together. */
  readonly labelWidth: number
  readonly columns: ReadonlyArray<readonly [Column, width: number]>
  readonly detailsBelow: boolean
}

/** A follow-up must not hide it. */
function earlierFailureOf({ earlierRuns }: Subagent): string {
  const failures = earlierRuns.filter(({ status }) => status === "failed")
  const latest = failures.at(-1)
  if (latest === undefined) return ""
  const others = failures.length === 1 ? "" : `, as did ${failures.length - 1} before it`
  return safeLine(`run ${latest.run} failed${others}${latest.error ? `: ${latest.error}` : ""}`)
}

function cellsOf(subagent: Subagent, { now, hostless }: Present): Omit<Row, "branch" | "underBranch" | "place"> {
  const goneAt = hostless?.get(subagent.rootId)
  const time = timeOf(subagent, goneAt ?? now)
  return {
    subagent,
    name: nameOf(subagent),
    ...standingOf(subagent, goneAt !== undefined),
    time: time === null ? "" : formatDuration(time),
    tokens: `${formatSpent(subagent.usage)} tok`,
    cost: formatCost(costOfChild(subagent)),
    id: shortId(subagent.id),
    earlierFailure: earlierFailureOf(subagent),
  }
}

/** Past `maxIndent` levels, a row gives its depth as a number. */
function rowsOf(placed: ReadonlyArray<Placed>, maxIndent: number, present: Present): Array<Row> {
  const indents = [""]
  return placed.map(({ subagent, depth, isLast, hasChildren }) => {
    const indent = indents[Math.min(depth, maxIndent)] ?? ""
    const onward = indent + (isLast ? "   " : "│  ")
    if (depth < maxIndent) indents[depth + 1] = onward
    return {
      ...cellsOf(subagent, present),
      branch: indent + (depth < maxIndent ? (isLast ? "└─ " : "├─ ") : `┊${depth + 1} `),
      underBranch: depth < maxIndent ? onward + (hasChildren ? "│ " : "  ") : `${indent}┊    `,
      place: "",
    }
  })
}

/** Each root's title in short, with the end of its id if another's reads the same. */
function placesOf(roots: ReadonlyArray<RootRecord>): Map<string, string> {
  const titles = roots.map(({ id, title }) => [id, clip(labelOf(title) || safeLine(id), PLACE_WIDTH)] as const)
  const uses = new Map<string, number>()
  for (const [, title] of titles) uses.set(title, (uses.get(title) ?? 0) + 1)
  return new Map(titles.map(([id, title]) => [id, uses.get(title) === 1 ? title : `${title} (${shortId(id)})`]))
}

/** With no tree to show it, a row says whose child it is. */
function flatRowsOf({ subagents, roots }: Listing, namesRoots: boolean, present: Present): Array<Row> {
  const names = new Map<string | null, string>(subagents.map((subagent) => [subagent.id, nameOf(subagent)]))
  const titles = placesOf(roots)
  return subagents.map((subagent) => {
    const { rootId, parentId } = subagent
    const root = namesRoots && `in ${titles.get(rootId) ?? clip(safeLine(rootId), PLACE_WIDTH)}`
    const parent = parentId !== null && `under ${clip(names.get(parentId) ?? shortId(parentId), PLACE_WIDTH)}`
    return {
      ...cellsOf(subagent, present),
      branch: "",
      underBranch: "  ",
      place: [parent, root].filter(Boolean).join(" "),
    }
  })
}

function layOut(rows: ReadonlyArray<Row>, width: number, sortedBy: Measure | undefined): Layout {
  const widest = (measure: (row: Row) => number) => rows.reduce((most, row) => Math.max(most, measure(row)), 0)
  const label = (nameWidth: number) =>
    widest(({ branch, name }) => branch.length + SYMBOL_WIDTH + Math.min(widthOf(name), nameWidth))
  const columns = COLUMNS.map((column) => [column, widest((row) => widthOf(row[column]))] as const).filter(
    ([, columnWidth]) => columnWidth > 0,
  )
  const room = () => columns.reduce((left, [, columnWidth]) => left - GAP.length - columnWidth, width)
  const leastLabel = label(NAME_WIDTH.least)
  while (columns.length > 0 && room() < leastLabel) {
    columns.splice(
      columns.findLastIndex(([column]) => column !== sortedBy),
      1,
    )
  }

  const labelWidth = Math.min(label(NAME_WIDTH.most), room())
  const detailRoom = room() - labelWidth - GAP.length
  const detailsBelow = detailRoom < DETAIL_WIDTH && rows.some(({ detail }) => clip(detail, detailRoom) !== detail)
  return { labelWidth, columns, detailsBelow }
}

function* renderRow(row: Row, { labelWidth, columns, detailsBelow }: Layout, style: Style): Generator<string> {
  const { symbol, colour } = row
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
    else if (column === "id" || column === "place") spans.push([GAP + pad(text, width), "dim"])
    else spans.push([GAP + text.padStart(width)])
  }
  yield fit(detailsBelow || row.detail === "" ? spans : [...spans, [GAP], detail], style)
  if (detailsBelow && row.detail !== "") yield fit([[row.underBranch, "dim"], detail], style)
  if (row.earlierFailure !== "")
    yield fit(
      [
        [row.underBranch, "dim"],
        [row.earlierFailure, "red"],
      ],
      style,
    )
}

function rootsShown({ subagents, tasks, roots }: Listing): Array<RootRecord> {
  const shown = new Set([...subagents, ...tasks.filter(({ status }) => isOpen(status))].map(({ rootId }) => rootId))
  return roots.filter(({ id }) => shown.has(id))
}

export const NONE_SEEN = "No subagent was seen, but there may be some that this agent does not report."

export const lackIn = ({ roots }: Listing): string | undefined =>
  roots.some((root) => root.mayHaveUnseenChildren) ? "the agent may not have reported all" : undefined

/** `lack` says why some subagents may be missing. */
export function* renderTotals(listing: Listing, style: Style, lack = lackIn(listing)): Generator<string> {
  const { subagents } = listing
  const statuses = subagents.map(({ status, rootId }) =>
    isOpen(status) && listing.hostless?.has(rootId) ? HOST_GONE.status : status,
  )
  const counts = Object.entries({ [HOST_GONE.status]: HOST_GONE, ...STATUSES }).flatMap(
    ([name, { colour }]): Array<ColouredText> => {
      const count = statuses.filter((status) => status === name).length
      return count === 0 ? [] : [[`${count} ${name}`, colour]]
    },
  )
  const input = subagents.reduce((sum, { usage }) => sum + usage.inputTokens, 0)
  const output = subagents.reduce((sum, { usage }) => sum + usage.outputTokens, 0)
  const complete = lack === undefined && subagents.every(({ usage }) => usage.complete)
  const unsplit = subagents.reduce((sum, { usage }) => sum + (usage.unsplitTokens ?? 0), 0)
  const split = `${formatTokens(input, complete)} tokens in, ${formatTokens(output, complete)} out`
  const tokens = unsplit === 0 ? split : `${split}, ${formatTokens(unsplit, complete)} not split`
  const cost = costOfAll(subagents, lack !== undefined)
  const dollars: Array<ColouredText> = cost === undefined ? [] : [[formatCost(cost)]]
  yield* flow([[subagentCount(subagents.length), "bold"], ...counts, [tokens], ...dollars], " · ", style)

  const shown = rootsShown(listing)
  const inferred: Array<ColouredText> = subagents.some(({ inferred }) => inferred)
    ? [["* inferred, not reported", "dim"]]
    : []
  const legend = legendOf({
    hasLowerBound: !complete || shown.some(({ tree }) => !tree.usage.complete),
    costs: [cost, ...shown.map(({ tree }) => costOfTree(tree))],
    unpricedModels: unpricedIn([...subagents, ...shown]),
    lack,
  })
  if (shown.some(({ id }) => listing.hostless?.has(id))) {
    legend.push(["rollcall recover --db DB closes what a gone host left open", "magenta"])
  }
  yield* flow([...inferred, ...legend], "   ", style)
}

export const taskLabel = ({ kind, description, id }: Task): string =>
  `${kind === "other" ? "task" : kind}: ${labelOf(description) || shortId(id)}`

function taskLine(task: Task, owner: Row | undefined, style: Style, { hostless }: Present): string {
  const { symbol, colour } = hostless?.has(task.rootId) ? HOST_GONE : STATUSES[task.status]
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

function* renderRanking(listing: Listing, style: Style, present: Present): Generator<string> {
  const { subagents, roots, order } = listing
  const [first] = subagents
  if (first === undefined) return
  const hasOneRoot = subagents.every(({ rootId }) => rootId === first.rootId)
  if (hasOneRoot)
    yield* renderHeading(
      first,
      roots.find(({ id }) => id === first.rootId),
      style,
      present,
    )
  const rows = flatRowsOf(listing, !hasOneRoot, present)
  // A line each, so that a screen holds as many as it can.
  const layout = { ...layOut(rows, style.width, order?.by), detailsBelow: false }
  for (const row of rows) yield* renderRow(row, layout, style)
  yield ""
}

/**
 * Each root that has subagents or open tasks, with those and a blank line. With `now`, as in a live view, an open child
 * shows how long it has run.
 */
export function* renderRoots(listing: Listing, style: Style, now?: number): Generator<string> {
  const { subagents, roots, tasks, order } = listing
  const present = { ...listing, now }
  if (order?.isFlat) return yield* renderRanking(listing, style, present)
  const maxIndent = Math.max(1, Math.min(12, Math.floor(style.width / 12)))
  const trees = inTreeOrder(subagents).map((placed) => rowsOf(placed, maxIndent, present))
  const layout = layOut(trees.flat(), style.width, order?.by)
  const records = new Map(roots.map((root) => [root.id, root]))
  const unshown = openTasksByRoot(tasks)

  function* renderRoot(first: Subagent | Task, rows: ReadonlyArray<Row>): Generator<string> {
    yield* renderHeading(first, records.get(first.rootId), style, present)
    for (const row of rows) yield* renderRow(row, layout, style)
    for (const task of unshown.get(first.rootId) ?? []) {
      yield taskLine(
        task,
        rows.find(({ subagent }) => subagent.id === task.ownerId),
        style,
        present,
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
