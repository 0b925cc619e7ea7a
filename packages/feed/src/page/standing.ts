// What a row says of its root or child. The cells, the order and the filter all read it from here, so they agree.

import { isOpen, type Status, type Subagent, type Usage } from "@agent-rollcall/core"
import {
  type Cost,
  costOfAll,
  costOfChild,
  costOfTree,
  labelOf,
  nameOf,
  safeLine,
  shortId,
  timeOf,
  timeOfRoot,
} from "../display.ts"
import type { Run } from "../runs.ts"
import { type OutlineEntry, type OutlineRoot, totalsOf } from "./outline.ts"

/** A status, or `gone` for open work whose host is gone. */
export type Standing = Status | "gone"

export interface ShownStatus {
  /** It gives the colour and the place in a sort. */
  readonly standing: Standing
  readonly text: string
  readonly inferred: boolean
}

const HOST_GONE: ShownStatus = { standing: "gone", text: "host gone", inferred: false }

const BUSY_ROOTS = {
  needs_input: { standing: "waiting", text: "needs input", inferred: false },
  working: { standing: "running", text: "working", inferred: false },
  monitoring: { standing: "pending", text: "monitoring", inferred: false },
} satisfies Record<string, ShownStatus>

/** A child that only streams text is heard of every 15 s, so a shorter silence may be none. */
const QUIET_MS = 30_000

const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" })

export const wordOf = (standing: Standing): string => (standing === "gone" ? HOST_GONE.text : standing)

export const standingOf = ({ status }: Subagent, { goneAt }: OutlineRoot): Standing =>
  goneAt !== null && isOpen(status) ? "gone" : status

/** Whether anything in its tree may be at work. */
export const isBusy = ({ goneAt, record, hasOpenChild }: OutlineRoot): boolean =>
  goneAt === null && (hasOpenChild || (record !== null && record.state !== "idle"))

/** A root with nothing at work shows how its latest turn ended. */
export function rootStatusOf({ goneAt, record, hasOpenChild }: OutlineRoot): ShownStatus {
  if (goneAt !== null) return HOST_GONE
  if (record !== null && record.state !== "idle") return BUSY_ROOTS[record.state]
  if (hasOpenChild) return BUSY_ROOTS.working
  const turn = record?.turn
  if (!turn || isOpen(turn.status)) return { standing: "completed", text: record ? "idle" : "", inferred: false }
  return { standing: turn.status, text: turn.status, inferred: turn.cause !== "reported" }
}

export function statusOf({ root, subagent }: OutlineEntry): ShownStatus {
  if (subagent === null) return rootStatusOf(root)
  const standing = standingOf(subagent, root)
  return { standing, text: wordOf(standing), inferred: subagent.inferred }
}

export const rootTitleOf = ({ record, id }: OutlineRoot): string => labelOf(record?.title) || safeLine(id)

export const rootDateOf = ({ startedAt }: OutlineRoot): string | null =>
  startedAt === null || Number.isNaN(new Date(startedAt).getTime()) ? null : DATE.format(startedAt)

/** About as much of a title as the ranking has room for. */
const SEEN_OF_TITLE = 16

const folderNameOf = ({ record }: OutlineRoot) => record?.cwd?.split(/[\\/]/).findLast(Boolean) ?? null

/** For roots whose titles begin alike, what tells them apart: the folder, or else the date, or else the id. */
export function rootTagsOf(roots: ReadonlyArray<OutlineRoot>): ReadonlyMap<OutlineRoot, string> {
  const alike = new Map<string, Array<OutlineRoot>>()
  for (const root of roots) {
    const start = rootTitleOf(root).slice(0, SEEN_OF_TITLE)
    if (alike.get(start)?.push(root) === undefined) alike.set(start, [root])
  }
  return new Map(
    [...alike.values()].flatMap((group) => {
      if (group.length === 1) return []
      const tagOf = [folderNameOf, rootDateOf].find((read) => new Set(group.map(read)).size === group.length)
      return group.map((root) => [root, tagOf?.(root) ?? shortId(root.id)] as const)
    }),
  )
}

export const titleOf = ({ root, subagent }: OutlineEntry): string => (subagent ? nameOf(subagent) : rootTitleOf(root))

/** How far a root's open work reaches. The browser's clock may be behind the host's, and a saved page has none. */
export const presentOf = ({ goneAt, latestAt }: OutlineRoot, now: number | null): number | null =>
  Math.max(goneAt ?? now ?? 0, latestAt ?? 0) || null

/** A child's is the sum of its runs. A root's is from its start to the latest work in its tree. */
export function durationOf({ root, subagent }: OutlineEntry, now: number | null): number | null {
  if (subagent) return timeOf(subagent, presentOf(root, now))
  const end = presentOf(root, isBusy(root) ? now : null)
  const ofChildren = root.startedAt === null || end === null ? null : Math.max(0, end - root.startedAt)
  return (root.record && timeOfRoot(root.record, end)) ?? ofChildren
}

/** A child's own, or a root's whole tree's. Without its record, a root's own part is missing. */
export function usageOf({ root, subagent }: OutlineEntry): Usage {
  const known = subagent?.usage ?? root.record?.tree.usage
  return (
    known ?? { ...totalsOf(root.subagents), cachedInputTokens: 0, complete: false, incompleteReason: "not_reported" }
  )
}

export const rootCostOf = ({ record, subagents }: OutlineRoot): Cost | undefined =>
  record ? costOfTree(record.tree) : costOfAll(subagents, true)

export const costOf = ({ root, subagent }: OutlineEntry) => (subagent ? costOfChild(subagent) : rootCostOf(root))

/** How long a working child has shown nothing, once that is worth telling. To wait for its own children is no silence. */
export function quietMsOf({ root, subagent, children }: OutlineEntry, runs: ReadonlyArray<Run>, now: number | null) {
  if (now === null || subagent?.lastActivityAt == null || standingOf(subagent, root) !== "running") return null
  let since = Math.max(subagent.lastActivityAt, runs.at(-1)?.waits.at(-1)?.to?.at ?? 0)
  for (const { subagent: child } of children) {
    if (child && isOpen(child.status)) return null
    since = Math.max(since, child?.endedAt ?? 0)
  }
  return now - since < QUIET_MS ? null : now - since
}

export interface FailedRun {
  readonly run: number
  readonly error?: string | null | undefined
}

/** The runs before the current one that failed, oldest first. The record and the bars each keep some that the other lacks. */
export function earlierFailuresOf({ run, earlierRuns }: Subagent, runs: ReadonlyArray<Run>): ReadonlyArray<FailedRun> {
  const failed = [...runs, ...earlierRuns].filter((each) => each.run < run && each.status === "failed")
  return [...new Map(failed.map((each) => [each.run, each])).values()].sort((a, b) => a.run - b.run)
}
