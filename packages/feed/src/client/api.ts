import type { ItemEvent, StopResult, Subagent } from "@agent-rollcall/core"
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
  /** Stops a root or a child. Rejects with the server's reason, or if the feed is not live. */
  readonly stop: (id: string) => Promise<StopResult>
  readonly close: () => void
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
  /** For where there is no global one, as in Node 20. */
  readonly WebSocket?: (new (url: string) => FeedSocket) | undefined
  /** The longest pause before it tries again. The default is 5,000. */
  readonly maxRetryMs?: number | undefined
}
