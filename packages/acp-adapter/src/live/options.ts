// The public types of a live ACP client. They show no Effect type.

import type {
  AgentClient,
  ClientOptions,
  ConnectionClosed,
  Fields,
  ProcessOptions,
  ThreadOptions,
} from "@agent-rollcall/core"

export interface AcpProcessOptions extends ClientOptions, ProcessOptions {
  /** The agent's name or path. It must speak ACP on stdio when given `args`. */
  readonly bin: string
  /** The version to offer. The default is 1, since 2 is a preview. */
  readonly protocolVersion?: 1 | 2 | undefined
  /** How the app names itself in the handshake. */
  readonly clientInfo?: { readonly name: string; readonly version: string; readonly title?: string } | undefined
  /** Added to the client's capabilities. `onRequest` must serve the requests that they invite. */
  readonly capabilities?: Fields | undefined
}

export interface AcpThreadOptions extends ThreadOptions {
  /** Further parameters of `session/new`, `session/resume` or `session/load`, such as `mcpServers`. */
  readonly params?: Fields | undefined
}

export interface AcpClient extends AgentClient<AcpThreadOptions> {
  /** The agent's answer to `initialize`: its version, capabilities and ways to log in. */
  readonly agent: Fields
  /** Sends one of ACP's own requests, such as `authenticate`. */
  readonly request: (method: string, params?: Fields) => Promise<unknown>
  readonly pid: number
  /** Resolves once the agent has exited, with the reason. */
  readonly closed: Promise<ConnectionClosed>
}
