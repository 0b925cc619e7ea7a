// The public types of a live Codex client. They show no Effect type.

import type {
  AgentClient,
  ClientOptions,
  ConnectionClosed,
  Fields,
  ProcessOptions,
  ThreadOptions,
} from "@agent-rollcall/core"

export interface CodexOptions extends ClientOptions {
  /** How the app names itself in the handshake. */
  readonly clientInfo?: { readonly name: string; readonly version: string; readonly title?: string } | undefined
  /** Added to the handshake's capabilities. `experimentalApi` is on unless it is turned off here. */
  readonly capabilities?: Fields | undefined
}

export interface CodexProcessOptions extends CodexOptions, ProcessOptions {}

export interface CodexWebSocketOptions extends CodexOptions {
  /** A `ws://` or `wss://` address. */
  readonly url: string
  /** Sent as a bearer token. */
  readonly token?: string | undefined
  /** A socket that is silent this long gets a ping, and is dropped if it stays silent as long again. The default is 10,000. */
  readonly heartbeatMs?: number | undefined
  /** How often to try again after a drop. The default is 10; it may be 0 or Infinity. */
  readonly reconnectAttempts?: number | undefined
  /** The longest wait before the first of those tries. It doubles, up to 40 times as much. The default is 250. */
  readonly reconnectDelayMs?: number | undefined
}

export interface CodexThreadOptions extends ThreadOptions {
  /** Further parameters of `thread/start` or `thread/resume`, such as `approvalPolicy` and `sandbox`. */
  readonly params?: Fields | undefined
}

export interface CodexClient extends AgentClient<CodexThreadOptions> {
  /** Sends one of Codex's own requests. */
  readonly request: (method: string, params?: Fields) => Promise<unknown>
  /** Null over a WebSocket. */
  readonly pid: number | null
  /** Resolves once the connection has ended for good, with the reason. Its `exit` says how a process ended. */
  readonly closed: Promise<ConnectionClosed>
}
