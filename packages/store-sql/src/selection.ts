import type { Status, Subagent } from "@agent-rollcall/core"

export interface QueryOptions {
  readonly rootId?: string | undefined
  readonly provider?: string | undefined
  readonly status?: Status | ReadonlyArray<Status> | undefined
  /** On `startedAt`, in epoch milliseconds: from `since`, and before `until`. */
  readonly since?: number | undefined
  readonly until?: number | undefined
  readonly limit?: number | undefined
  /** The `next` of the page before. */
  readonly cursor?: string | undefined
}

export interface QueryPage {
  /** In the order in which they were first stored, so parents first. */
  readonly subagents: ReadonlyArray<Subagent>
  readonly next: string | null
}
