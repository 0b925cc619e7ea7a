// The public types of a live ACP client. They show no Effect type.

import type { ClientInfo, ClientOptions, ConnectedClient, ProcessOptions, ThreadOptions } from "@agent-rollcall/node"
import type { Fields } from "@agent-rollcall/core"

/** The options of `spawnAcp`. */
export interface AcpProcessOptions extends ClientOptions, ProcessOptions {
  /** The agent's name or path. It must speak ACP on stdio when given `args`. */
  readonly bin: string
  /** The version to offer. The default is 1, since 2 is a preview. */
  readonly protocolVersion?: 1 | 2 | undefined
  readonly clientInfo?: ClientInfo | undefined
  /** Added to the client's capabilities. `onRequest` must serve the requests that they invite. */
  readonly capabilities?: Fields | undefined
}

/** The options of an ACP session. */
export interface AcpThreadOptions extends ThreadOptions {
  /** Further parameters of `session/new`, `session/resume` or `session/load`, such as `mcpServers`. */
  readonly params?: Fields | undefined
}

/** A live ACP agent. Its `request` sends such methods as `authenticate`. */
export interface AcpClient extends ConnectedClient<AcpThreadOptions> {
  /** The agent's answer to `initialize`: its version, capabilities and ways to log in. */
  readonly agent: Fields
  readonly pid: number
}
