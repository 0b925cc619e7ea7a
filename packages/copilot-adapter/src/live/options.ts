// The public types of a live Copilot client. They show no Effect type.

import type { Fields } from "@agent-rollcall/core"
import type { ClientOptions, ConnectedClient, ProcessOptions, ThreadOptions } from "@agent-rollcall/node"

/** The options of `spawnCopilot`. */
export interface CopilotProcessOptions extends ClientOptions, ProcessOptions {}

/** The options of a Copilot thread. */
export interface CopilotThreadOptions extends ThreadOptions {
  /** Further parameters of `session.create` or `session.resume`, such as `provider` and `reasoningEffort`. */
  readonly params?: Fields | undefined
}

/** A live `copilot --headless`. */
export interface CopilotClient extends ConnectedClient<CopilotThreadOptions> {
  readonly pid: number
}
