import type {
  Delta,
  GuardTrip,
  ItemEvent,
  RootRecord,
  StopResult,
  Subagent,
  Task,
  TranscriptOptions,
  TranscriptPage,
} from "@agent-rollcall/core"
import type { Run } from "../runs.ts"

/** `refused`: the server does not admit this client, which goes on trying. `closed`: `close` was called. */
export type FeedStatus = "connecting" | "live" | "reconnecting" | "refused" | "closed"

/** What the client knows. It is immutable, and keeps its identity until something changes. */
export interface FeedState {
  readonly status: FeedStatus
  /** The latest event that `subagents` holds. */
  readonly seq: number
  /** Parents come before their children. A record keeps its identity until the child changes. */
  readonly subagents: ReadonlyArray<Subagent>
  /** Whether the server takes requests to stop from this client. */
  readonly canStop: boolean
}

/** What a child said and did, as far as the server has kept it. */
export interface ChildItems {
  readonly items: ReadonlyArray<ItemEvent>
  /** How many earlier items were let go. */
  readonly dropped: number
}

/** A copy of the tree that keeps itself up to date. */
export interface FeedClient {
  /** With `getState`, the arguments of `useSyncExternalStore`. */
  readonly subscribe: (listener: () => void) => () => void
  readonly getState: () => FeedState
  /** A child's runs and waits, oldest first. The array keeps its identity until they change. */
  readonly runs: (id: string) => ReadonlyArray<Run>
  /** Rejects if the feed is not live. */
  readonly items: (id: string) => Promise<ChildItems>
  /** Stops a root, a child or a task. Rejects with the server's reason, or if the feed is not live. */
  readonly stop: (id: string) => Promise<StopResult>
  readonly close: () => void
}

/** All that a client knows. The `can` of a child or a task is false where this client has no leave. */
export interface PanelState extends FeedState {
  /** Whether the server takes input for children from this client. */
  readonly canSend: boolean
  /** Whether `transcript` and `watch` work. */
  readonly hasTranscripts: boolean
  /** Null while they are not known: without the option `overview`, before it is first live, or if the server has none. */
  readonly roots: ReadonlyArray<RootRecord> | null
  /** The background tasks. Null likewise. */
  readonly tasks: ReadonlyArray<Task> | null
  /** The guard's latest trips since the feed began. Null likewise. */
  readonly trips: ReadonlyArray<GuardTrip> | null
  /** The stored roots whose open work has lost its host. It needs the option `overview`, and a feed of a store. */
  readonly hostless: ReadonlyArray<HostlessRoot>
  /** The server closed the feed on purpose, and this state is its last word. The client still tries to reconnect. */
  readonly hasEnded: boolean
}

/** A stored root that has open work, and whose host is gone. Its records stay open until a host recovers them. */
export interface HostlessRoot {
  readonly rootId: string
  /** When its host last showed life, in epoch milliseconds. Stop the root's timers there. */
  readonly lastSeenAt: number
}

/** The children whose transcripts hold a search's words. */
export interface SearchResult {
  /** Those that hold every word. */
  readonly ids: ReadonlyArray<string>
  /** Those that hold only some, and which. A page that also searches records may find the other words there. */
  readonly partial: ReadonlyArray<{ readonly id: string; readonly words: ReadonlyArray<string> }>
  /** False if there may be more: the search was cut short, or a transcript is not wholly kept. */
  readonly complete: boolean
}

/** Text that a child is still writing. The item with the id `itemId` takes its place. */
export interface Draft extends Pick<Delta, "kind" | "itemId" | "run" | "text"> {
  /** It may have begun before the watch did, or is so long that only its end is kept. */
  readonly mayLackStart: boolean
}

/** A watched child's transcript. It is immutable, and an item keeps its identity. */
export interface LiveTranscript extends Pick<TranscriptPage, "items" | "complete" | "incompleteReason"> {
  readonly drafts: ReadonlyArray<Draft>
  /** False until it has been read, and from a gap or a lost connection until it has been read again. */
  readonly isCurrent: boolean
  /** Why it cannot be read now. */
  readonly error: string | null
}

/** What `connectFeed` gives. A refusal rejects with the server's reason, and with its error's `name`. */
export interface PanelClient extends FeedClient {
  readonly getState: () => PanelState
  /** Steers a working child, or gives a finished one a new run. */
  readonly send: (id: string, text: string) => Promise<void>
  /**
   * One page of a child's transcript. A page of long items has fewer than `limit`. An item too long for a page is cut.
   */
  readonly transcript: (id: string, options?: TranscriptOptions) => Promise<TranscriptPage>
  /** Calls `listener` with a child's transcript and live text, at once and at each change. Returns how to end that. */
  readonly watch: (id: string, listener: (transcript: LiveTranscript) => void) => () => void
  /** Looks for each word, in any case, in what children said and did. The next search cuts this one short. */
  readonly search: (text: string) => Promise<SearchResult>
}

/** What the client needs of a WebSocket. The browser's has it, and so has that of the `ws` package. */
export interface FeedSocket {
  addEventListener(type: "message", listener: (event: { readonly data: unknown }) => void): void
  addEventListener(type: "close", listener: (event: { readonly code: number }) => void): void
  addEventListener(type: "error", listener: () => void): void
  send(text: string): void
  close(): void
}

/** Options of `connectFeed`. */
export interface ConnectOptions {
  /** Only the children of this root. */
  readonly rootId?: string | undefined
  /** Also keeps `roots`, `tasks` and `trips`. The default is false. */
  readonly overview?: boolean | undefined
  /** For where there is no global one, as in Node 20. */
  readonly WebSocket?: (new (url: string) => FeedSocket) | undefined
  /** The longest pause before it tries again. The default is 5,000. */
  readonly maxRetryMs?: number | undefined
}
