// The shape that every provider's live client has.

import type {
  AttachOptions,
  ConnectionClosed,
  Fields,
  FrameTag,
  StopOptions,
  StopResult,
  Subagent,
  Turn,
} from "@agent-rollcall/core"

/** The provider asks something of the app. */
export interface AgentRequest {
  readonly provider: string
  /** `other` is neither an approval nor a question, and only a `raw` answer can serve it. */
  readonly kind: "approval" | "input" | "other"
  /** The child that asks, or whose work the root does. Null for any other root, or a thread that has not registered. */
  readonly subagent: Subagent | null
  readonly rootId: string | null
  /** One line for a person, such as the command to run. */
  readonly summary: string | null
  /** The request in the provider's own terms. */
  readonly method: string
  readonly params: unknown
  /** Aborts when no answer is wanted any more. */
  readonly signal: AbortSignal
}

/** `allow` grants this one request. `raw` is sent as the provider's own answer. */
export type Answer = "allow" | "deny" | { readonly raw: unknown }

/** What every provider's client takes. */
export interface ClientOptions extends Omit<AttachOptions, "request" | "time" | "file"> {
  /** With no handler, or one that throws, a request is denied. */
  readonly onRequest?: ((request: AgentRequest) => Answer | Promise<Answer>) | undefined
  /** Gets every frame, parsed, once the tree has taken it. */
  readonly onFrame?: ((frame: unknown, tag: FrameTag) => void) | undefined
  /** How long the provider has to answer a request. The default is 30,000. */
  readonly requestTimeoutMs?: number | undefined
}

/** One conversation with a provider: a root. */
export interface AgentThread {
  /** The `rootId` of its subagents. */
  readonly id: string
  /** The provider's own id, which `resume` takes. */
  readonly threadId: string
  /** Runs a turn, and resolves when it has ended, however it ended. Its children may still be at work. */
  readonly send: (prompt: string) => Promise<Turn>
  /** Ends the present turn. Children that do not depend on it work on. */
  readonly interrupt: () => Promise<void>
  readonly stop: (options?: StopOptions) => Promise<StopResult>
  /** Resolves once the root and all its children have stopped working, with its latest turn. */
  readonly settled: () => Promise<Turn>
  /** Sends one of the provider's own requests. */
  readonly request: (method: string, params?: Fields) => Promise<unknown>
  /** Resolves, with the reason, once it takes no more prompts: it was closed, or its connection has ended for good. */
  readonly closed: Promise<ConnectionClosed>
  /** Stops its tree, and frees what the provider holds for it. */
  readonly close: () => Promise<void>
}

/** What every provider's `start` and `resume` take. */
export interface ThreadOptions {
  readonly cwd?: string | undefined
  readonly model?: string | undefined
  /** The app's own id for this root. */
  readonly rootId?: string | undefined
}

/** How the app names itself in a handshake. */
export interface ClientInfo {
  readonly name: string
  readonly version: string
  readonly title?: string | undefined
}

/** A live provider. Its promises reject with a `ProviderError`. */
export interface AgentClient<Options extends ThreadOptions = ThreadOptions> {
  readonly start: (options?: Options) => Promise<AgentThread>
  readonly resume: (threadId: string, options?: Options) => Promise<AgentThread>
  /** Stops every tree of this client, and leaves no process or socket behind. */
  readonly close: () => Promise<void>
}

/** A client whose threads share one connection. */
export interface ConnectedClient<Options extends ThreadOptions = ThreadOptions> extends AgentClient<Options> {
  /** Sends one of the provider's own requests. */
  readonly request: (method: string, params?: Fields) => Promise<unknown>
  /** Resolves once the connection has ended for good, with the reason. Its `exit` says how a process ended. */
  readonly closed: Promise<ConnectionClosed>
}
