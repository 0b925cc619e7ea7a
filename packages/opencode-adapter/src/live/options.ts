// The public types of a live OpenCode client. They show no Effect type.

import type { ClientOptions, ConnectedClient, ReconnectOptions, ThreadOptions } from "@agent-rollcall/node"
import type { Fields } from "@agent-rollcall/core"

/** The options of `connectOpenCode`. OpenCode sends a heartbeat every 10 s, so keep `silenceMs` above that. */
export interface OpenCodeHttpOptions extends ClientOptions, ReconnectOptions {
  /** The `http://` or `https://` address of `opencode serve`. */
  readonly url: string
  /** The server's `OPENCODE_SERVER_PASSWORD`. */
  readonly password?: string | undefined
  /** The default is `opencode`. */
  readonly username?: string | undefined
}

/** The options of an OpenCode session. */
export interface OpenCodeThreadOptions extends ThreadOptions {
  /** As `provider/model`. */
  readonly model?: string | undefined
  /** Which of OpenCode's agents takes the prompts, such as `plan`. */
  readonly agent?: string | undefined
  /** The body of `POST /session`, such as `title` and `permission`. */
  readonly params?: Fields | undefined
}

/** A live `opencode serve`. The method of a `request` is a route, such as `GET /agent`. */
export interface OpenCodeClient extends ConnectedClient<OpenCodeThreadOptions> {}
