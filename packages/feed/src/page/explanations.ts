import type { EndCause } from "@agent-rollcall/core"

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
