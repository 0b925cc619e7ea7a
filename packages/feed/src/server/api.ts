// The plain API of the feed's server. It shows no Effect type.

import type { Filter, Rollcall, RootRecord, SubagentEvent, Task, View } from "@agent-rollcall/core"
import type { IncomingMessage, Server } from "node:http"
import type { Duplex } from "node:stream"
import type { HostlessRoot } from "../client/api.ts"

/** What a feed offers if its source has it. */
export type SourceExtras = Partial<
  Pick<Rollcall, "transcript" | "send" | "onTranscript" | "onDelta" | "onRoot" | "onTask" | "onGuard">
>

/**
 * A `Rollcall`. If it has a store, the tree comes from there, so that it outlives a restart. To serve only this
 * process's children, pass `{ ...rollcall, store: undefined }`.
 */
export interface LiveSource
  extends
    Pick<Rollcall, "subscribe" | "onItem" | "stop">,
    Partial<Pick<Rollcall, "get" | "root" | "roots" | "tasks">>,
    SourceExtras {
  readonly store?: StoredSource | undefined
}

/** A store's reader. With a Rollcall's `stop` or `onItem` beside it, the feed offers those too. */
export interface StoredSource extends Partial<Pick<Rollcall, "onItem" | "stop">>, SourceExtras {
  readonly view: (rootId?: string) => Promise<View>
  readonly log: (options: { readonly signal: AbortSignal }) => AsyncIterable<SubagentEvent>
  readonly follow: (options: { readonly after: number; readonly signal: AbortSignal }) => AsyncIterable<SubagentEvent>
  readonly root?: (id: string) => Promise<RootRecord | undefined>
  readonly queryRoots?: (options: {
    readonly limit: number
    readonly cursor: string | undefined
  }) => Promise<{ readonly roots: ReadonlyArray<RootRecord>; readonly next: string | null }>
  readonly tasks?: (filter: Filter) => Promise<ReadonlyArray<Task>>
  readonly hostless?: () => Promise<ReadonlyArray<HostlessRoot>>
}

/** Where a feed gets its tree. */
export type FeedSource = LiveSource | StoredSource

/** What one client may do. */
export interface Access {
  /**
   * The roots that it sees. Any other looks as if it did not exist, but for gaps in `seq`. A function must answer at
   * once, and is asked again at each event, request and heartbeat. With one, each reconnect takes a whole snapshot.
   */
  readonly roots: "all" | ReadonlyArray<string> | ((rootId: string) => boolean)
  /** Whether it may stop what it sees. The default is false. */
  readonly canStop?: boolean | undefined
  /** Whether it may give input to the children that it sees, and so set them to any work. The default is false. */
  readonly canSend?: boolean | undefined
}

/** Each is a whole number above 0. docs/limits.md has the defaults. */
export interface FeedLimits {
  /** A client is dropped once more than this waits to be sent to it, not counting a snapshot. */
  readonly bufferedBytes: number
  /** How many events back a client can resume. */
  readonly resumableEvents: number
  /** The longest message from a client. */
  readonly messageBytes: number
  /** Requests of one client that have no answer yet. */
  readonly openRequests: number
  /** A client that has not answered one ping by the next is dropped. */
  readonly heartbeatMs: number
  /** How often a store is searched for pruned roots. */
  readonly pruneCheckMs: number
  /** The text, input or output of one item. More is cut. */
  readonly itemBytes: number
  /** The items of one child. The oldest go first. */
  readonly childItemBytes: number
  /** All items. Those of the child that has been silent longest go first. */
  readonly totalItemBytes: number
  /** How long a search may take. It then answers with what it has found. */
  readonly searchMs?: number
}

export type Limits = Required<FeedLimits>

/** The options that a mounted feed and a lone one share. */
export interface CommonFeedOptions {
  /**
   * Keeps what children say and do from now on, for clients to read. The default is false. Clients read it with
   * `items`.
   */
  readonly items?: boolean | undefined
  /** Lets clients read and watch the transcripts of the children that they see. The default is false. */
  readonly transcripts?: boolean | undefined
  /**
   * Keeps what children are still writing, so that a watch begins with it. It needs `transcripts`. The default is
   * false. Without it, a watch gets only the text that is written after it began.
   */
  readonly drafts?: boolean | undefined
  /** Whether a client's Stop also cancels the children that the app started. The default is false. */
  readonly includeAppOwned?: boolean | undefined
  /** The host names that the server goes by, besides `localhost`, `127.0.0.1` and `[::1]`. */
  readonly hosts?: ReadonlyArray<string> | undefined
  /** The pages that may connect besides the server's own, such as `https://app.example`. */
  readonly origins?: ReadonlyArray<string> | undefined
  readonly limits?: Partial<FeedLimits> | undefined
  /** Told of a dropped client, a wrong Host or Origin, and a failure of `authorize`, a request or the store. */
  readonly onError?: ((error: unknown) => void) | undefined
}

/** Options of `createFeed`. */
export interface FeedOptions extends CommonFeedOptions {
  /** Says what the sender of this request may do. Null turns it down. */
  readonly authorize: (request: IncomingMessage) => Access | null | Promise<Access | null>
  /** The server to mount on. Without one, call `handleUpgrade`. */
  readonly server?: Server | undefined
  /** Where on `server`. The default is `/rollcall`. */
  readonly path?: string | undefined
}

/** A feed on the app's own server. It serves no page. */
export interface Feed {
  /** Takes over an upgrade request, whatever its path. */
  readonly handleUpgrade: (request: IncomingMessage, socket: Duplex, head: Buffer) => void
  /** How many clients are connected. */
  readonly clients: () => number
  /** Sends the last events and closes every client. It leaves the server and the source open. */
  readonly close: () => Promise<void>
}

/** Options of `serveFeed`. */
export interface ServeOptions extends CommonFeedOptions {
  /** The default is a free one. */
  readonly port?: number | undefined
  /** The default is a random one. With the same port and token, an open page survives a restart. */
  readonly token?: string | undefined
  /** Whether whoever has the token may stop children. The default is false. */
  readonly canStop?: boolean | undefined
  /** Whether they may give input to children, and so set them to any work. The default is false. */
  readonly canSend?: boolean | undefined
}

/** A feed and its page on a server of their own. */
export interface FeedServer extends Pick<Feed, "clients"> {
  /** Of the page, and for `connectFeed`. It holds the token. */
  readonly url: string
  readonly port: number
  /** Sends the last events, closes every client and frees the port. It leaves the source open. */
  readonly close: () => Promise<void>
}

const KiB = 1024
const MiB = 1024 * KiB
/** Also the longest delay of a timer. */
const LARGEST = 2 ** 31 - 1

export const defaultFeedLimits: Limits = {
  bufferedBytes: 8 * MiB,
  resumableEvents: 10_000,
  messageBytes: 16 * KiB,
  openRequests: 16,
  heartbeatMs: 15_000,
  pruneCheckMs: 10_000,
  itemBytes: 16 * KiB,
  childItemBytes: 512 * KiB,
  totalItemBytes: 32 * MiB,
  searchMs: 5000,
}

export function resolveFeedLimits(given: Partial<FeedLimits> = {}): Limits {
  const entries = Object.entries(given).filter(([, value]) => value !== undefined)
  for (const [name, value] of entries) {
    if (!Object.hasOwn(defaultFeedLimits, name)) {
      throw new RangeError(`A feed has no limit "${name}". It has: ${Object.keys(defaultFeedLimits).join(", ")}.`)
    }
    if (!Number.isInteger(value) || value < 1 || value > LARGEST) {
      throw new RangeError(`The limit "${name}" must be a whole number from 1 to ${LARGEST}, not ${value}.`)
    }
  }
  return { ...defaultFeedLimits, ...Object.fromEntries(entries) }
}

/** The feed could not listen on its port. `code` is the system's, such as `EADDRINUSE`. */
export class ListenFailed extends Error {
  readonly _tag = "ListenFailed"
  override readonly name = "ListenFailed"
  readonly port: number
  readonly code: string

  constructor(port: number, cause: unknown) {
    const code = String(cause instanceof Error && "code" in cause ? cause.code : cause)
    const problem = code === "EADDRINUSE" ? "is in use" : `cannot be opened (${code})`
    super(`Port ${port} ${problem}. Choose another, or leave it out to get a free one.`, { cause })
    this.port = port
    this.code = code
  }
}

/** The feed could not read its store. `cause` is the store's own error. */
export class SourceFailed extends Error {
  readonly _tag = "SourceFailed"
  override readonly name = "SourceFailed"
}
