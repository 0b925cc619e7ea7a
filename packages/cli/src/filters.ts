import type { Status, Subagent, Task } from "@agent-rollcall/core"
import { STATUSES } from "@agent-rollcall/feed/internal/display"
import type { SessionFilter } from "@agent-rollcall/node"
import { anyOf, usageFailure } from "./failure.ts"
import { onlyWith } from "./usage/arguments.ts"
import type { FILTER_FLAGS } from "./usage/commands.ts"
import type { Flags } from "./usage/flags.ts"

const UNIT_MS: Readonly<Record<string, number>> = { min: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 }
const ISO = /^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?))?$/

export interface Filters extends SessionFilter {
  readonly status?: ReadonlyArray<Status> | undefined
  /** A child also has the statuses in which its earlier runs ended. */
  readonly anyRun?: true | undefined
}

const isStatus = (word: string): word is Status => Object.hasOwn(STATUSES, word)

function parseStatus(word: string): Status {
  if (isStatus(word)) return word
  throw usageFailure(`There is no status named "${word}"; use ${anyOf(Object.keys(STATUSES))}.`)
}

/** Local time, unless it names a zone. Only forms that everyone reads the same way are taken: 03/04 is not one. */
function parseTime(option: "since" | "until", text: string): number {
  const [, count, unit = ""] = /^(\d+)([a-z]+)$/.exec(text) ?? []
  const age = Number(count) * (UNIT_MS[unit] ?? NaN)
  if (Number.isFinite(age)) return Date.now() - age
  const [, year, month, day, time] = ISO.exec(text) ?? []
  if (day === undefined) {
    const forms = "2026-03-31, 2026-03-31T14:00, or an age such as 30min, 12h, 2d or 1w"
    throw usageFailure(`--${option} ${text} is not a time with one clear meaning; write ${forms}.`)
  }
  const date = new Date(`${year}-${month}-${day}T${time ?? "00:00"}`)
  if (Number.isNaN(date.getTime()) || new Date(`${year}-${month}-${day}`).getUTCDate() !== Number(day)) {
    throw usageFailure(`--${option} ${text} does not exist; the order is year, month, day.`)
  }
  if (option === "until" && time === undefined) date.setDate(date.getDate() + 1)
  return date.getTime()
}

export function parseFilters(given: Flags<(typeof FILTER_FLAGS)[number]>): Filters {
  onlyWith(given, "status", ["anyRun"])
  const since = given.since === undefined ? undefined : parseTime("since", given.since)
  const until = given.until === undefined ? undefined : parseTime("until", given.until)
  if ((since ?? -Infinity) >= (until ?? Infinity)) throw usageFailure("--since must be before --until.")
  return {
    root: given.root,
    status: given.status?.split(",").map(parseStatus),
    anyRun: given.anyRun || undefined,
    since,
    until,
  }
}

export const isNarrowed = (filters: Filters): boolean => Object.values(filters).some((value) => value !== undefined)

const runsOf = (record: Subagent | Task, anyRun = false): ReadonlyArray<{ readonly status: Status }> =>
  anyRun && "earlierRuns" in record ? [record, ...record.earlierRuns] : [record]

/** A child or task with no times is not known to lie outside a period, and stays. */
export const matching =
  ({ root = "", status, anyRun, since = -Infinity, until = Infinity }: Filters, provider?: string) =>
  (record: Subagent | Task): boolean =>
    record.rootId.startsWith(root) &&
    (provider ?? record.provider) === record.provider &&
    (status === undefined || runsOf(record, anyRun).some((run) => status.includes(run.status))) &&
    (record.endedAt ?? Infinity) >= since &&
    (record.startedAt ?? -Infinity) < until
