import {
  type DiagnosticCode,
  type EndCause,
  type IncompleteReason,
  isOpen,
  type Status,
  type Subagent,
  type WaitReason,
} from "@agent-rollcall/core"
import { safeLine } from "./sanitise.ts"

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

export const statusOf = ({ status, inferred }: Subagent) => (inferred ? `${status}*` : status)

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

export const formatTokens = (count: number, complete: boolean) => `${complete ? "" : "≥"}${formatCount(count)}`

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
