// How the command and the page show a tree. It is not published, and a browser runs it: no Effect and no Node.

import {
  type DiagnosticCode,
  type EndCause,
  type IncompleteReason,
  isOpen,
  type Status,
  type Subagent,
  type WaitReason,
  type Usage,
} from "@agent-rollcall/core"

/** Whole CSI and OSC sequences, so that coloured output reads as its text. */
// oxlint-disable-next-line no-control-regex
const SEQUENCES = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|(?:\x1b\]|\x9d)[^\x07\x1b\x9c\x9d\n]*(?:\x07|\x1b\\|\x9c)/g
const CONTROLS = /[\p{Cc}\p{Bidi_Control}]/gu
const LINE_BREAKS = /\r\n|[\n\r\u2028\u2029]/

/** Text as one line that a terminal or a page can only print. */
export const safeLine = (text: string): string =>
  text.replace(SEQUENCES, "").replace(/\s+/g, " ").replace(CONTROLS, "\ufffd").trim()

/** As `safeLine`, but keeps line breaks and indentation. */
export const safeLines = (text: string): Array<string> =>
  text
    .replace(SEQUENCES, "")
    .trimEnd()
    .split(LINE_BREAKS)
    .map((line) => line.replaceAll("\t", "    ").replace(CONTROLS, "\ufffd"))

export interface Placed {
  readonly subagent: Subagent
  /** 0 directly under a root. */
  readonly depth: number
  readonly isLast: boolean
  readonly hasChildren: boolean
}

function append(groups: Map<string, Array<Subagent>>, key: string, subagent: Subagent): void {
  const group = groups.get(key)
  if (group) group.push(subagent)
  else groups.set(key, [subagent])
}

/** One list a root, in which each subagent is followed by its descendants. One whose parent is absent is at the top. */
export function inTreeOrder(subagents: ReadonlyArray<Subagent>): Array<Array<Placed>> {
  const seen = new Set<string>()
  const underRoot = new Map<string, Array<Subagent>>()
  const underParent = new Map<string, Array<Subagent>>()
  for (const subagent of subagents) {
    const { id, parentId, provider, rootId } = subagent
    if (parentId !== null && seen.has(parentId)) append(underParent, parentId, subagent)
    else append(underRoot, `${provider} ${rootId}`, subagent)
    seen.add(id)
  }

  return Array.from(underRoot.values(), (top) => {
    const placed: Array<Placed> = []
    const stack: Array<Placed> = []
    const stackUp = (siblings: ReadonlyArray<Subagent>, depth: number) => {
      for (const [index, subagent] of siblings.toReversed().entries()) {
        stack.push({ subagent, depth, isLast: index === 0, hasChildren: underParent.has(subagent.id) })
      }
    }
    stackUp(top, 0)
    for (let next = stack.pop(); next; next = stack.pop()) {
      placed.push(next)
      stackUp(underParent.get(next.subagent.id) ?? [], next.depth + 1)
    }
    return placed
  })
}

export const STATUSES = {
  pending: { symbol: "○", colour: "cyan" },
  running: { symbol: "●", colour: "cyan" },
  waiting: { symbol: "◐", colour: "yellow" },
  completed: { symbol: "✓", colour: "green" },
  failed: { symbol: "✗", colour: "red" },
  interrupted: { symbol: "■", colour: "yellow" },
  cancelled: { symbol: "⊘", colour: "yellow" },
  unknown: { symbol: "?", colour: "magenta" },
} as const satisfies Record<Status, { symbol: string; colour: string }>

const CAUSES = {
  reported: null,
  cancel_requested: "the app cancelled it",
  timeout: "it ran out of time",
  budget_exhausted: "its budget was spent",
  superseded: "another took its place",
  dependency_failed: "a child that it depends on did not complete",
  shutdown: "the app shut down",
  idle: "went idle",
  system_error: "system error",
  unloaded: "thread was closed",
  lost_sight: "provider lost sight of it",
  parent_interrupted: "its parent interrupted it",
  status_patch: "only its status was updated",
  call_returned: "its call returned",
  hearsay: "its parent said so",
  stop_unconfirmed: "stop was not confirmed",
  process_exited: "provider exited",
  connection_lost: "stream ended first",
  host_restarted: "host restarted",
} satisfies Record<EndCause, string | null>

export const WAITS = {
  approval: "needs approval",
  input: "needs input",
  children: "waits for its children",
  background: "waits for background work",
  dependencies: "waits for its dependencies",
} satisfies Record<WaitReason, string>

/** More than any terminal shows on a line. */
const GLIMPSE_LENGTH = 1000

const glimpse = (text: string) => safeLine(text.trimStart().slice(0, GLIMPSE_LENGTH))

/** The end of an id: Codex's begin with the time, so siblings share their start. */
export const shortId = (id: string) => safeLine(id.slice(-8))

export const nameOf = ({ name, id }: Subagent) => glimpse(name ?? "") || shortId(id)

export const statusText = ({ status, inferred }: Subagent) => (inferred ? `${status}*` : status)

/** What a child is doing, or its result, or why it ended. */
export function detailOf({ status, run, waitingOn, activity, cause, result, error }: Subagent): string {
  const parts = isOpen(status)
    ? [waitingOn && WAITS[waitingOn], activity]
    : [cause && CAUSES[cause], status === "completed" ? result : (error ?? result)]
  return [run > 1 ? `run ${run}` : null, ...parts]
    .map((part) => glimpse(part ?? ""))
    .filter((part) => part !== "")
    .join(" · ")
}

/** Rounds down, since usage is never overstated. */
export function formatCount(count: number): string {
  if (count < 1e3) return String(count)
  const [size, unit] = count < 1e6 ? [1e3, "k"] : count < 1e9 ? [1e6, "M"] : [1e9, "G"]
  const tenths = Math.floor((count * 10) / size)
  return (tenths < 1000 ? (tenths / 10).toFixed(1) : Math.floor(tenths / 10)) + unit
}

export const subagentCount = (count: number): string => `${count} subagent${count === 1 ? "" : "s"}`

export const formatTokens = (count: number, complete: boolean) => `${complete ? "" : "≥"}${formatCount(count)}`

export const formatSpent = ({ inputTokens, outputTokens, unsplitTokens = 0, complete }: Usage) =>
  formatTokens(inputTokens + outputTokens + unsplitTokens, complete)

export const UNSEEN = "There may be subagents that the agent has not reported."

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.floor(milliseconds)}ms`
  if (milliseconds < 60_000) return `${(Math.floor(milliseconds / 100) / 10).toFixed(1)}s`
  const seconds = Math.floor(milliseconds / 1000)
  const [count, large, small] = seconds < 3600 ? [seconds, "m", "s"] : [Math.floor(seconds / 60), "h", "m"]
  return `${Math.floor(count / 60)}${large}${String(count % 60).padStart(2, "0")}${small}`
}

export const tellsOfMissingChild = (code: DiagnosticCode): boolean =>
  code === "unlisted_child" || code === "missing_file" || code === "never_visible"

export const WHY_A_LOWER_BOUND = {
  still_open: "it is still at work",
  end_not_seen: "its end was inferred, so the last figure may be missing",
  call_abandoned: "a model call failed, was cut short or was dropped, and providers report nothing for those",
  not_reported: "the provider gave no figure",
  partly_reported: "the provider gave figures for only some calls, or provisional ones",
  inherited_estimated: "the provider's total began with the parent's, and that part was taken off",
} satisfies Record<IncompleteReason, string>

export const WHY_IT_ENDED = {
  reported: "Its own end was reported.",
  cancel_requested: "The app cancelled it, or its parent ended first.",
  timeout: "It ran past its time limit.",
  budget_exhausted: "Its budget was spent, or its parent could not afford it.",
  superseded: "Another child was started in its place.",
  dependency_failed: "A child that it depends on did not complete.",
  shutdown: "The app shut down.",
  idle: "It went idle after working.",
  system_error: "Its thread is in an error state.",
  unloaded: "Its thread was unloaded, closed or archived.",
  lost_sight: "Its provider cannot see it any more. It may still be at work.",
  parent_interrupted: "Its parent said that it interrupted it.",
  status_patch: "Its status changed, and no notification followed.",
  call_returned: "The call that spawned it returned.",
  hearsay: "Its parent said that it had ended.",
  stop_unconfirmed: "It was asked to stop, and did not confirm in time. It may still be at work.",
  process_exited: "The provider's process exited.",
  connection_lost: "The connection was lost, or the recording ends. It may still be at work.",
  host_restarted: "The app that ran it went away, and left it open in the store.",
} satisfies Record<EndCause, string>
