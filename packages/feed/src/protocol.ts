// What the browser is given: the messages of the feed, as docs/feed.md describes them, and the data of a saved page.

import type { StopResult, Subagent, SubagentEvent } from "@agent-rollcall/core"
import type { ChildItems } from "./client/api.ts"
import type { Run } from "./runs.ts"

export const VERSION = 1

/** Why the server closes a connection. */
export const CLOSE = {
  goingAway: 1001,
  binary: 1003,
  malformed: 1008,
  failed: 1011,
  unavailable: 1013,
  wrongVersion: 4400,
  refused: 4403,
} as const

/** A child as a snapshot carries it. */
export interface FeedChild {
  readonly subagent: Subagent
  readonly runs: ReadonlyArray<Run>
}

export interface FeedRequest {
  readonly type: "items" | "stop"
  readonly request: number
  readonly id: string
}

export type FeedReply =
  | { readonly type: "result"; readonly request: number; readonly result: ChildItems | StopResult }
  | { readonly type: "error"; readonly request: number; readonly message: string }

export type ServerMessage =
  | { readonly type: "hello"; readonly version: number; readonly canStop: boolean; readonly heartbeatMs: number }
  | { readonly type: "snapshot"; readonly stream: string }
  | { readonly type: "children"; readonly children: ReadonlyArray<FeedChild> }
  | { readonly type: "events"; readonly events: ReadonlyArray<SubagentEvent> }
  | { readonly type: "forgotten"; readonly rootId: string }
  | { readonly type: "current"; readonly seq: number }
  | FeedReply

/** The id of the element that holds a `RecordedChild` array as JSON. A page without it is live. */
export const DATA_ID = "recorded"

/** That element has this attribute if the input may have had children that the page lacks. */
export const LACKING = "data-lacking"

export interface RecordedChild extends ChildItems {
  readonly subagent: Subagent
  readonly runs: ReadonlyArray<Run>
}
