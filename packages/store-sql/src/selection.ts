import type { Filter, Subagent } from "@agent-rollcall/core"

/** Which records `query` gives, and which page of them. */
export interface QueryOptions extends Filter {
  /** On `startedAt`, in epoch milliseconds: from `since`, and before `until`. */
  readonly since?: number | undefined
  readonly until?: number | undefined
  /** The most that one page holds. The default is 100. */
  readonly limit?: number | undefined
  /** The `next` of the page before. */
  readonly cursor?: string | undefined
}

/** One page of a `query`. */
export interface QueryPage {
  /** In the order in which they were first stored, so parents first. */
  readonly subagents: ReadonlyArray<Subagent>
  /** The `cursor` of the next page. Null on the last. */
  readonly next: string | null
}

/** Which roots `roots` gives. */
export type RootFilter = Pick<Filter, "rootId" | "provider">

/** A provider's thread that is a root: what an app needs to resume it after a restart. */
export interface StoredRoot {
  readonly rootId: string
  readonly provider: string
  /** The provider's own id, which `resume` takes. */
  readonly threadId: string
}
