// The public types of a live OpenCode client. They show no Effect type.

import type { AgentClient, ClientOptions, ConnectionClosed, Fields, ThreadOptions } from "@agent-rollcall/core"

export interface OpenCodeHttpOptions extends ClientOptions {
  /** The `http://` or `https://` address of `opencode serve`. */
  readonly url: string
  /** The server's `OPENCODE_SERVER_PASSWORD`. */
  readonly password?: string | undefined
  /** The default is `opencode`. */
  readonly username?: string | undefined
  /** A stream that is silent this long is dropped. OpenCode sends a heartbeat every 10 s. The default is 30,000. */
  readonly silenceMs?: number | undefined
  /** How often to try again after a drop. The default is 10; it may be 0 or Infinity. */
  readonly reconnectAttempts?: number | undefined
  /** The longest wait before the first of those tries. It doubles, up to 40 times as much. The default is 250. */
  readonly reconnectDelayMs?: number | undefined
}

export interface OpenCodeThreadOptions extends ThreadOptions {
  /** As `provider/model`. */
  readonly model?: string | undefined
  /** Which of OpenCode's agents takes the prompts, such as `plan`. */
  readonly agent?: string | undefined
  /** The body of `POST /session`, such as `title` and `permission`. */
  readonly params?: Fields | undefined
}

export interface OpenCodeClient extends AgentClient<OpenCodeThreadOptions> {
  /** Sends one of OpenCode's own requests, such as `GET /agent`. */
  readonly request: (method: string, params?: Fields) => Promise<unknown>
  /** Resolves once the connection has ended for good, with the reason. */
  readonly closed: Promise<ConnectionClosed>
}
