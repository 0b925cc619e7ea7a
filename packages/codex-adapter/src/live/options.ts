// The public types of a live Codex client. They show no Effect type.

import type {
  ClientInfo,
  ClientOptions,
  ConnectedClient,
  ProcessOptions,
  ReconnectOptions,
  ThreadOptions,
} from "@agent-rollcall/node"
import type { Fields } from "@agent-rollcall/core"

/** What both ways of reaching Codex take. */
export interface CodexOptions extends ClientOptions {
  readonly clientInfo?: ClientInfo | undefined
  /** Added to the handshake's capabilities. `experimentalApi` is on unless it is turned off here. */
  readonly capabilities?: Fields | undefined
}

/** The options of `spawnCodex`. */
export interface CodexProcessOptions extends CodexOptions, ProcessOptions {}

/** The options of `connectCodex`. Half way through `silenceMs`, a silent socket gets a ping. */
export interface CodexWebSocketOptions extends CodexOptions, ReconnectOptions {
  /** A `ws://` or `wss://` address. */
  readonly url: string
  /** Sent as a bearer token. */
  readonly token?: string | undefined
}

/** The options of a Codex thread. */
export interface CodexThreadOptions extends ThreadOptions {
  /** Further parameters of `thread/start` or `thread/resume`, such as `approvalPolicy` and `sandbox`. */
  readonly params?: Fields | undefined
}

/** A live `codex app-server`. */
export interface CodexClient extends ConnectedClient<CodexThreadOptions> {
  /** Null over a WebSocket. */
  readonly pid: number | null
}
