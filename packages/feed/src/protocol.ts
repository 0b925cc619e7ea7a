// What the browser is given: the messages of the feed, as docs/formats.md describes them, and the data of a saved page.

import type {
  Delta,
  GuardTrip,
  Item,
  ItemEvent,
  RootRecord,
  StopResult,
  Subagent,
  SubagentEvent,
  Task,
  Thought,
  TranscriptGap,
  TranscriptItem,
  TranscriptOptions,
  TranscriptPage,
} from "@agent-rollcall/core"
import type { ChildItems, Draft, HostlessRoot, SearchResult } from "./client/api.ts"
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

export const NO_TRANSCRIPTS = "This feed serves no transcripts. Its server needs the option `transcripts`."

/** A child as a snapshot carries it. */
export interface FeedChild {
  readonly subagent: Subagent
  readonly runs: ReadonlyArray<Run>
}

/** What the overview lists. */
export interface Listed {
  readonly root: RootRecord
  readonly task: Task
  readonly trip: GuardTrip
  readonly hostless: HostlessRoot
}

/** One thing of the overview. A `value` of null removes it. */
export type Entry = {
  [Kind in keyof Listed]: { readonly kind: Kind; readonly key: string; readonly value: Listed[Kind] | null }
}[keyof Listed]

export type Piece = Pick<Delta, "kind" | "itemId" | "run" | "text">

/** What a watched child has said, done or begun to write. */
export type Output = { readonly item: TranscriptItem } | { readonly delta: Piece }

/** From here on, no output of the child is left out. What came before is in its transcript. */
export interface Watching {
  readonly type: "watching"
  readonly id: string
  /** This run, and those after it, had not begun, so none of their deltas was missed. */
  readonly freshRun: number
  /** Set if the child may run in another process, whose output shows only in its transcript. */
  readonly pollMs: number | null
  /** What it is writing, if the server keeps that. The next deltas go on from there. */
  readonly drafts?: ReadonlyArray<Draft>
}

export type Question = { readonly id: string } & (
  | { readonly type: "items" | "stop" }
  | { readonly type: "send"; readonly text: string }
  | ({ readonly type: "transcript" } & TranscriptOptions)
)

export interface Search {
  readonly type: "search"
  readonly text: string
}

export type FeedRequest = (Question | Search) & { readonly request: number }

export type ClientMessage = FeedRequest | { readonly type: "watch" | "unwatch"; readonly id: string }

export type Answer = ChildItems | SearchResult | StopResult | TranscriptPage | null

export type FeedReply =
  | { readonly type: "result"; readonly request: number; readonly result: Answer }
  | { readonly type: "error"; readonly request: number; readonly message: string; readonly name?: string }

/** The first release sends none of the optional fields, and closes a client that sends what it does not know. */
export interface Hello {
  readonly type: "hello"
  readonly version: number
  readonly canStop: boolean
  readonly heartbeatMs: number
  readonly canSend?: boolean
  readonly hasTranscripts?: boolean
  readonly canSearch?: boolean
  readonly messageBytes?: number
}

export type ServerMessage =
  | Hello
  | { readonly type: "snapshot"; readonly stream: string }
  | { readonly type: "children"; readonly children: ReadonlyArray<FeedChild> }
  | { readonly type: "events"; readonly events: ReadonlyArray<SubagentEvent> }
  | { readonly type: "forgotten"; readonly rootId: string }
  | { readonly type: "current"; readonly seq: number; readonly isLast?: true }
  | { readonly type: "overview"; readonly kinds: ReadonlyArray<keyof Listed> }
  | { readonly type: "entries"; readonly entries: ReadonlyArray<Entry> }
  | Watching
  | { readonly type: "output"; readonly id: string; readonly output: ReadonlyArray<Output> }
  | { readonly type: "unwatched"; readonly id: string; readonly message: string }
  | FeedReply

/** The id of the element that holds a `RecordedChild` array as JSON. A page without it is live. */
export const DATA_ID = "recorded"

/** That element has this attribute if the input may have had children that the page lacks. */
export const LACKING = "data-lacking"

/** The id of the element that holds a saved page's `RecordedOverview` as JSON. */
export const OVERVIEW_ID = "recorded-overview"

/** An item or a thought, and whose it is. */
export interface KeptEvent extends Omit<ItemEvent, "item"> {
  readonly item: Item | Thought
}

export interface RecordedChild extends FeedChild, Pick<ChildItems, "dropped"> {
  readonly items: ReadonlyArray<KeptEvent>
  /** Why the items may lack something. */
  readonly gap: TranscriptGap | null
}

export interface RecordedOverview {
  readonly roots: ReadonlyArray<RootRecord>
  readonly tasks: ReadonlyArray<Task>
  readonly trips: ReadonlyArray<GuardTrip>
  /** What was masked, blanked or left out, for whoever reads the file. */
  readonly notes: ReadonlyArray<string>
  readonly isFiltered: boolean
}
