// The types of the plain API.

import type { Adapter, SendRequest, TranscriptSource } from "./adapter-contract.ts"
import type { Clock } from "./clock.ts"
import type { ProcessExit } from "./errors.ts"
import type { Limits } from "./limits.ts"
import type {
  Delta,
  Diagnostic,
  DiagnosticCode,
  FrameTag,
  GuardTrip,
  ItemEvent,
  Json,
  RootRecord,
  Spending,
  Status,
  Stopper,
  Task,
  TranscriptEvent,
  TranscriptPage,
  Subagent,
  SubagentEvent,
  Trace,
  Turn,
  Usage,
  View,
} from "./model.ts"
import type { Prices } from "./prices.ts"
import type { Environment } from "./secrets/names.ts"
import type { Signal } from "./signal.ts"

/** Ends a subscription. A second call does nothing. */
export type Unsubscribe = () => void

/** The options of `createRollcall`. */
export interface RollcallOptions {
  readonly limits?: { readonly [Name in keyof Limits]?: number | undefined } | undefined
  /** For tests: see `manualClock`. */
  readonly clock?: Clock | undefined
  /** Keeps what children say and do, in memory and in the store if there is one, up to `limits.transcriptBytes` each. */
  readonly transcripts?: boolean | undefined
  /** Where else `transcript` looks, when neither what was kept nor the child's connection has the whole. */
  readonly transcriptSources?: ReadonlyArray<TranscriptSource> | undefined
  /** With them, records have an `estimatedCostUsd`. */
  readonly prices?: Prices | undefined
  readonly guard?: Guard | undefined
}

/** Tokens are input and output together. The caps on one child leave out those that the app started. */
export interface Guard {
  /** On one child's own spend, over all its runs. */
  readonly tokensPerChild?: number | undefined
  /** On a root and all its subagents together. */
  readonly tokensPerRoot?: number | undefined
  /** The same in dollars: those that are reported, or else estimated at `prices`. */
  readonly usdPerRoot?: number | undefined
  /** How long a working child may show nothing. Waiting for a person is no silence. */
  readonly silentMs?: number | undefined
  /** `stop` also stops the child or root, with all under it. The default is `notify`. */
  readonly action?: "notify" | "stop" | undefined
}

/** Which page of a transcript to read. */
export interface TranscriptOptions {
  /** The `next` of the page before. */
  readonly after?: string | null | undefined
  /** The most items that the page holds. The default is 1,000. */
  readonly limit?: number | undefined
}

/** The options of one connection. */
export interface AttachOptions {
  /** Put before every id of this connection, for providers whose ids could collide. */
  readonly prefix?: string | undefined
  /** The app's own id for the root, or roots, of this connection. */
  readonly rootId?: string | undefined
  /**
   * With `wire`, time passes only as the frames' timestamps say, so a replay always gives the same bytes. A function
   * gives the time at which the present frame was recorded, which stands in for the clock; with none it is as `wire`.
   */
  readonly time?: "clock" | "wire" | (() => number | undefined) | undefined
  /** Gives the file that the present frame is from, for diagnostics. */
  readonly file?: (() => string | undefined) | undefined
  /** Gets all traffic of this connection: see `createRecorder` in the test kit. */
  readonly record?: Tap | undefined
  /** The provider's environment, if it is not the app's own. A recorder masks its secrets and its home too. */
  readonly env?: Environment | undefined
  /** Sends a request over the app's connection. With it come Stop, `catchUp`, and details such as nicknames. */
  readonly request?: SendRequest | undefined
  /** When a root's turn fails or is interrupted, stops the children that this turn started. It needs `request`. */
  readonly stopChildrenOfFailedTurns?: boolean | undefined
  /**
   * The threads run elsewhere, and this connection only watches them. With a store, its open children outlive this
   * host: they wait for another to watch them, and become `unknown` after 15 minutes with no change.
   */
  readonly watches?: boolean | undefined
  /** Where the transcripts of this connection's children can be read, also after it has ended. */
  readonly transcriptSource?: TranscriptSource | undefined
}

/** How a connection ended. Its open children become `interrupted` if the process exited, and else `unknown`. */
export type ConnectionEnd = "process_exited" | "connection_lost"

/** How a process ended, as a recording keeps it. */
export type ExitStatus = Omit<ProcessExit, "stderr">

/** What more is known about the end of a connection. */
export interface EndOptions {
  /** Becomes the `error` of the children that were open. */
  readonly detail?: string | undefined
  /** For a recorder. */
  readonly exit?: ExitStatus | null | undefined
}

/** One stream of frames from a provider. A frame is JSON text, its bytes, or the parsed value. */
export interface Connection {
  /** Takes a frame from the provider. It never throws: a bad frame gives a diagnostic that names `line`. */
  readonly push: (frame: unknown, line?: number) => FrameTag
  /** Takes a frame that the app sent. Some answers to requests show only on the way out. */
  readonly sent: (frame: unknown, line?: number) => void
  /** Names a thread as a root, for a connection that was joined after the provider showed it. Returns its `rootId`. */
  readonly declareRoot: (threadId: string, rootId?: string) => string
  /** The latest turn of a root, by the provider's id. */
  readonly turn: (threadId: string) => Turn | undefined
  /** Takes what a live client has learned in some other way than by a frame. */
  readonly signal: (signals: ReadonlyArray<Signal>) => void
  /**
   * After a reconnect: resumes each root and open child, and finds those that began or ended in the gap. `only` limits
   * it to some roots, by the provider's ids.
   */
  readonly catchUp: (options?: { readonly only?: ReadonlyArray<string> | undefined }) => Promise<void>
  /**
   * For a transport that can pause. Undefined while it may read on, and else a promise that resolves when it may again:
   * a full store has caught up or failed, or a Stop needs this connection's frames. It never rejects.
   */
  readonly room: () => Promise<void> | undefined
  /** Gives a diagnostic about this connection's input, for a transport or a reader. */
  readonly warn: (code: DiagnosticCode, message: string, line?: number) => void
  /** Ends every child that is still open on this connection. The default cause is `connection_lost`. */
  readonly end: (cause?: ConnectionEnd, options?: EndOptions) => void
}

/** Which subagents to list. A field that is left out lets all through. */
export interface Filter {
  readonly rootId?: string | undefined
  readonly provider?: string | undefined
  readonly status?: Status | ReadonlyArray<Status> | undefined
}

/** Which root a subscriber follows, and what it is told besides events. */
export interface SubscribeOptions {
  readonly rootId?: string | undefined
  /** Called at once with the present state, and again after `restore`. The events that follow have no gap and no repeat. */
  readonly onView?: ((view: View) => void) | undefined
  /** Called when `forget` has freed a root. With a store, again after any of its events that were still to be committed. */
  readonly onForgotten?: ((rootId: string) => void) | undefined
}

/** How far a Stop reaches. */
export interface StopOptions {
  /** `turn` stops only what one turn of a root started. The default is `tree`. */
  readonly scope?: "tree" | "turn" | undefined
  /** Which turn, if not the latest. It implies the scope `turn`. */
  readonly turnId?: string | undefined
  /** Also cancels the children that the app started under it. */
  readonly includeAppOwned?: boolean | undefined
}

/** A thread or a background task that was asked to stop, and whose end was not seen. */
export interface Unconfirmed {
  readonly id: string
  readonly reason: string
}

/** Everyone who was asked. A root is listed if it was in a turn. */
export interface StopResult {
  readonly confirmed: ReadonlyArray<string>
  /** These may still be at work. */
  readonly unconfirmed: ReadonlyArray<Unconfirmed>
  /** Set if there may be subagents that are not listed. Nothing is known of those, so they too may still be at work. */
  readonly mayHaveUnseenChildren?: true | undefined
}

/** The whole state as JSON. Its content is private, and every later release reads it. */
export interface Snapshot {
  readonly version: number
}

/** One tree of subagents, fed by any number of connections. It keeps no process alive, except during a Stop. */
export interface Rollcall {
  readonly limits: Limits
  readonly clock: Clock
  /** Begins a connection. The app pushes its frames, and ends it. After `close`, it throws `ConnectionClosed`. */
  readonly attach: (adapter: Adapter, options?: AttachOptions) => Connection

  readonly get: (id: string) => Subagent | undefined
  /** Parents come before their children. With no filter, the array keeps its identity until something changes. */
  readonly list: (filter?: Filter) => ReadonlyArray<Subagent>
  /** The direct children of a root or a subagent. */
  readonly children: (id: string) => ReadonlyArray<Subagent>
  /** The spend of a subagent and its descendants, or of every subagent under a root. Never `complete` for an unknown id. */
  readonly subtreeUsage: (id: string) => Usage
  /** The same with dollars. For a root it counts the root's own spend too. Throws `UnknownId`. */
  readonly spending: (id: string) => Spending
  /** One record for each root, oldest first. */
  readonly roots: () => ReadonlyArray<RootRecord>
  readonly root: (id: string) => RootRecord | undefined
  /** The background tasks of one root, or of all, oldest first. */
  readonly tasks: (filter?: Filter) => ReadonlyArray<Task>
  /**
   * One page of what a child has said and done. A cursor still holds after a restart. Rejects with `UnknownId` or
   * `InvalidCursor`, and with a `TypeError` for a root.
   */
  readonly transcript: (id: string, options?: TranscriptOptions) => Promise<TranscriptPage>
  /**
   * Steers a working child, or gives a finished one a new run. Rejects with `UnknownId` or `SendRefused`. After a timeout
   * or a closed connection it rejects with a `ProviderError`, and the child may or may not have the text.
   */
  readonly send: (id: string, text: string) => Promise<void>
  /** Puts the app's own JSON on a subagent or a root, in place of what was there. Throws `UnknownId`. */
  readonly setAppData: (id: string, data: Json) => void
  /**
   * Whether a root or a subagent, and everything under it, has stopped working. A root in the middle of a turn has not.
   * A child that its provider marks as ambient is not waited for.
   */
  readonly isSettled: (id: string) => boolean
  /** Resolves once `isSettled(id)`, with the subagents of that tree. Rejects with `UnknownId`. */
  readonly settled: (
    id: string,
    options?: { readonly signal?: AbortSignal | undefined },
  ) => Promise<ReadonlyArray<Subagent>>
  /** Stops a task, or a root or a child and all that works under it. Rejects with `UnknownId` or `StopRefused`. */
  readonly stop: (id: string, options?: StopOptions) => Promise<StopResult>
  /**
   * A fresh `rootId` for a thread that does a subagent's work: its children are listed under that subagent. `stop` and
   * `settled` work on it as on any root, and `forget` frees the thread alone.
   */
  readonly createRootUnder: (subagentId: string) => string
  /**
   * Frees a settled root and its subagents. Returns false, and keeps them, if it has not settled or is unknown. If the
   * conversation goes on, a child that gets new work comes back with its ancestors, and with usage that is not `complete`.
   * That takes a short note of each child, within `limits.adapterMemory`. With a store, the whole tree comes back.
   */
  readonly forget: (rootId: string) => boolean

  /** A listener that throws gives a diagnostic and harms no other. */
  readonly subscribe: (listener: (event: SubagentEvent) => void, options?: SubscribeOptions) => Unsubscribe
  /**
   * Each change of a record as soon as it is known, whether or not a store has it yet: for budgets and guards.
   * `formerId` is given when the store had that id under another root, so that the child has a new one.
   */
  readonly onChange: (listener: (subagent: Subagent, formerId?: string) => void) => Unsubscribe
  /** A root's turn began, began or ceased to wait, spent something, or ended. */
  readonly onTurn: (listener: (turn: Turn) => void) => Unsubscribe
  /** What children say and do from now on, each item once. `transcript` has what came before. */
  readonly onItem: (listener: (event: ItemEvent) => void) => Unsubscribe
  /** Each new item of a transcript. Unlike `onItem`, it has reasoning and plans, and no requests. */
  readonly onTranscript: (listener: (event: TranscriptEvent) => void) => Unsubscribe
  /** Children's text as it is written, where the provider sends that. */
  readonly onDelta: (listener: (delta: Delta) => void) => Unsubscribe
  /** A root showed itself, or its record changed. */
  readonly onRoot: (listener: (root: RootRecord) => void) => Unsubscribe
  /** A background task began, changed or ended. */
  readonly onTask: (listener: (task: Task) => void) => Unsubscribe
  /**
   * A child or a root passed a cap of the `guard`. It is told once for each cap and each silence, and after a restart
   * again for a root that is past its cap. If the guard's Stop fails, a `request_failed` diagnostic says so.
   */
  readonly onGuard: (listener: (trip: GuardTrip) => void) => Unsubscribe
  /** Whether items are listened to or kept, for a provider that sends children's text only on request. */
  readonly hasItemListeners: () => boolean
  /** Bad input and failed listeners, which stop nothing and would else go unseen. */
  readonly onDiagnostic: (listener: (diagnostic: Diagnostic) => void) => Unsubscribe
  /** Every decision of the lifecycle, with the rule behind it. */
  readonly onTrace: (listener: (trace: Trace) => void) => Unsubscribe

  /** With a store: whether more waits for it than `limits.uncommitted`. Then `flush` before the next frame. */
  readonly isFull: () => boolean
  /** With a store: resolves once every root so far is loaded, and every frame committed. Rejects if the store has failed. */
  readonly flush: () => Promise<void>

  /** The whole state, for an app that keeps it in its own database. */
  readonly snapshot: () => Snapshot
  /**
   * Loads a snapshot into a Rollcall that has seen nothing yet. Throws `InvalidSnapshot`. The next `attach` carries on
   * where the saved connection left off, so call `recover` first if the provider's process did not survive.
   */
  readonly restore: (snapshot: unknown) => void
  /** Ends the restored children that are still open and that no frame has named since. Returns them. */
  readonly recover: () => ReadonlyArray<Subagent>
  /** Ends every connection as lost, and lets go of listeners and timers. The records stay readable. */
  readonly close: () => void
}

// ---- How a recorder listens to a connection

/** What a Stop decided about a thread, which no frame shows. */
export interface StopVerdict {
  readonly threadId: string
  /** `refused`: it was taken to be asked, and its provider cannot stop it. */
  readonly status: "asked" | "refused" | "unconfirmed"
  /** The default is `app`. */
  readonly by?: Stopper | undefined
  /** Set if it is about one background task of the thread. */
  readonly taskId?: string | undefined
  readonly detail?: string | undefined
}

/** One call on a `Connection`. A frame is as it was given: JSON text, its bytes, or the parsed value. */
export type Traffic =
  | { readonly kind: "inbound" | "outbound"; readonly frame: unknown }
  | { readonly kind: "root"; readonly threadId: string; readonly rootId?: string | undefined }
  | { readonly kind: "signals"; readonly signals: ReadonlyArray<Signal>; readonly stop?: StopVerdict | undefined }
  | {
      readonly kind: "end"
      readonly cause: ConnectionEnd
      readonly detail?: string | undefined
      readonly exit?: ExitStatus | undefined
    }

/** What a `Tap` is told of a connection when it begins. */
export interface TappedConnection {
  /** The adapter's name, where it is known. */
  readonly provider?: string | undefined
  readonly prefix?: string | undefined
  readonly rootId?: string | undefined
  readonly env?: Environment | undefined
  /** The adapter's `phrases`. */
  readonly phrases?: ReadonlyArray<RegExp> | undefined
}

/** Listens to connections, as a recorder does: the `record` option of `attach`. */
export interface Tap {
  /** Called for each connection. Its result gets the traffic in order, before the tree does. */
  readonly open: (connection: TappedConnection) => (traffic: Traffic) => void
}
