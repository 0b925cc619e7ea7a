// The two sides of the one live client: what a provider supplies, and what it gets.

import type {
  Connection,
  ConnectionClosed,
  ConnectionEnd,
  Environment,
  Fields,
  FrameTag,
  TranscriptSource,
} from "@agent-rollcall/core"
import type { Adapter, SendRequest } from "@agent-rollcall/core/adapter"
import type { Answers } from "./answers.ts"
import type { Calls } from "./calls.ts"
import type { AgentThread } from "./client.ts"
import type { Framing } from "./framing.ts"
import type { Intake } from "./intake.ts"
import type { JsonRpc, JsonRpcOptions, RpcMessage } from "./json-rpc.ts"
import type { StartProcessOptions } from "./process.ts"
import type { Link } from "./reconnect.ts"
import type { ThreadDriver } from "./thread.ts"

/** What is a provider's own in its live client. The hooks of a frame are listed in the order in which they run. */
export interface Protocol extends Pick<JsonRpcOptions, "isBare" | "retryAfter"> {
  readonly adapter: Adapter
  /** Where children's transcripts can be read, unless the app's options name another place. */
  readonly transcriptSource?: TranscriptSource | undefined
  /** How a process's messages are told apart. The default is `lines`. */
  readonly framing?: Framing | undefined
  /** Masked in errors, diagnostics and recordings, like the environment's. Name each as a secret, such as `API_TOKEN`. */
  readonly secrets?: Environment | undefined
  /** Requests go another way than frames, such as HTTP. Stop then needs no channel, and frames wait for a catch-up. */
  readonly isOneWay?: boolean | undefined
  /** Your hooks withdraw each request that is over. Otherwise one is denied when the run that made it ends. */
  readonly withdrawsRequests?: boolean | undefined
  /** Sends the requests of the adapter's control half. The default is JSON-RPC. */
  readonly request?: SendRequest | undefined
  /** The handshake, on a new process and on each new channel. */
  readonly greet?: (() => Promise<unknown>) | undefined
  /** Picks out frequent frames that no hook needs. They are not parsed here unless the app has an `onFrame`. */
  readonly isBulk?: ((text: string) => boolean) | undefined
  /** Gets any JSON, once a JSON-RPC response has been settled. To keep it from the tree, say whose it is. */
  readonly beforePush?: ((frame: unknown) => "connection" | "foreign" | undefined) | undefined
  /** Gets each JSON-RPC request and notification that the tree has taken. */
  readonly serve?: ((message: RpcMessage, tag: FrameTag) => void) | undefined
  /** Gets each object that the tree has taken, before the app's `onFrame`. */
  readonly afterPush?: ((frame: Fields, tag: FrameTag) => void) | undefined
  /** The provider's open requests were withdrawn, by a drop or by the end. */
  readonly onWithdrawn?: (() => void) | undefined
  /** In `close`, after the trees have been stopped, if the provider can still be asked. */
  readonly beforeHangUp?: (() => Promise<unknown>) | undefined
  /** The process has gone, and its children are ended after this. Gives the reason, and must not reject. */
  readonly afterExit?: ((reason: ConnectionClosed) => Promise<ConnectionClosed>) | undefined
  /** The connection has ended for good. */
  readonly onEnd?: ((reason: ConnectionClosed) => void) | undefined
}

/** One socket or stream to a server. It gives its frames to `LiveClient.receive`. */
export interface Channel extends Link {
  /** A stream that only reads has none. */
  readonly write?: ((text: string) => void) | undefined
  readonly drop: (cause: string) => void
}

/** Opens a channel, which must end when `signal` aborts or the server has been silent for `silenceMs`. */
export type OpenChannel = (options: { readonly signal: AbortSignal; readonly silenceMs: number }) => Promise<Channel>

/** One connection to a provider, from its start to its end. Call `spawn` or `join` once. */
export interface LiveClient {
  readonly connection: Connection
  /** Keep deadlines on its `clock`, and pause a channel while `drained()` gives a promise. */
  readonly intake: Pick<Intake, "clock" | "drained" | "untilPaused">
  readonly rpc: Pick<JsonRpc, "request" | "notify" | "reply">
  /** Open requests, for a wire that is not JSON-RPC. */
  readonly calls: Pick<Calls, "start" | "take">
  /** The provider's requests, held until the app answers. */
  readonly answers: Pick<Answers, "ask" | "withdraw">
  /** Hides the secrets of the protocol and the environment. */
  readonly mask: (text: string) => string
  /** The provider's ids of the roots that `close` stops, and that are caught up after a drop. */
  readonly roots: ReadonlySet<string>
  /** False from a drop until catching up is done. */
  readonly isReady: boolean
  readonly hasEnded: boolean
  /** Resolves with the reason, once the connection has ended for good and its children have been ended. */
  readonly closed: Promise<ConnectionClosed>

  /** Runs the provider and greets it. Gives its pid, or rejects and leaves no process. */
  readonly spawn: (options: Omit<StartProcessOptions, "provider" | "onLine" | "intake" | "framing">) => Promise<number>
  /** Joins a server and greets it. After each drop it does so again, and catches up. */
  readonly join: (open: OpenChannel) => Promise<void>
  /** Takes a frame, as text or parsed, in its turn: when a store has room for it. */
  readonly receive: (frame: unknown) => void
  /** Takes a frame ahead of those that wait, such as one that catching up has read back. */
  readonly receiveNow: (frame: unknown) => void
  /** Writes a frame, and shows it to the tree. After the end it does nothing. */
  readonly send: (frame: object) => void
  /** Calls `send` at once if the client is ready. Else it waits for that, no longer than a request may take. */
  readonly whenReady: <A>(method: string, send: () => Promise<A>) => Promise<A>
  /** Declares a root that is not opened by `thread`, or not yet. */
  readonly adopt: (threadId: string, rootId?: string) => void
  /** Makes a thread, which is one of `roots` until it is closed. */
  readonly thread: (
    driver: Pick<ThreadDriver, "threadId" | "rootId" | "beginTurn" | "interrupt" | "request"> &
      Partial<Pick<ThreadDriver, "release" | "assertOpen" | "cwd">>,
  ) => Promise<AgentThread>
  /** Reads one root's state back, as after a resume. */
  readonly catchUp: (threadId: string) => Promise<void>
  /** Throws `ConnectionClosed` if the connection has ended. */
  readonly assertOpen: () => void
  /** Stops the roots that are at work, and then ends the process or the channel. */
  readonly close: () => Promise<void>
  /** For frames that come from neither `spawn` nor `join`. The reason becomes the `error` of the open children. */
  readonly end: (cause: ConnectionEnd, reason?: ConnectionClosed) => void
}
