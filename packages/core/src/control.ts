import type { Clock } from "./clock.ts"
import type { Fields } from "./fields.ts"
import type { WakeReason } from "./model.ts"
import type { Signal } from "./signal.ts"
import type { Memory } from "./translation.ts"

/** Sends one request to the provider, and resolves with its result. It rejects if the provider refuses. */
export type SendRequest = (method: string, params: Fields) => Promise<unknown>

/** A thread as its provider knows it. */
export interface ThreadRef {
  /** The provider's id, with no prefix. */
  readonly id: string
  /** Null for a root. */
  readonly parentId: string | null
  readonly runKey: string | null
  /** True also for a thread whose end was only inferred. */
  readonly mayBeOpen: boolean
  /** Set while it will begin another turn by itself. A Stop of more than one turn waits for a `wake` that ends that. */
  readonly willWake?: WakeReason | undefined
}

/** How far the present Stop reaches. */
export interface StopScope {
  /** Set when only what this turn of the root started is to be stopped. */
  readonly turnId: string | undefined
}

/** What the control half is given for one connection. */
export interface ControlContext {
  readonly request: SendRequest
  /** Gives the lifecycle what a response told. */
  readonly signal: (signals: ReadonlyArray<Signal>) => void
  /** As `Connection.room`. Ask it between the parts of a long history. */
  readonly room?: (() => Promise<void> | undefined) | undefined
  /** The Rollcall's own, so that a test's clock drives any wait. */
  readonly clock: Clock
  readonly shared: Memory
  readonly local: Memory
}

/** The half of an adapter that acts. The core decides whom to ask and when, and keeps the deadlines. */
export interface Control {
  /** Asks one thread to stop. The answer proves nothing: its end does. False means that it cannot be asked. */
  readonly stop: (thread: ThreadRef, scope: StopScope) => Promise<boolean | void>
  /** Whether a root's turn can be stopped while the children of its other turns work on. The default is yes. */
  readonly sparesOtherTurns?: (() => boolean) | undefined
  /** Called before a Stop ends: registers the working descendants that the provider never announced. */
  readonly sweep?: ((thread: ThreadRef, scope: StopScope) => Promise<void>) | undefined
  /** Called with the children that a Stop finds finished: ends what they left running. Stop does not wait for it. */
  readonly cleanUp?: ((children: ReadonlyArray<ThreadRef>) => Promise<void>) | undefined
  /** Called when a child becomes visible: fetches the details that its frames lack. */
  readonly describe?: ((child: ThreadRef) => Promise<void>) | undefined
  /** Reads the state of one root's tree back after a reconnect. `known` has parents first. */
  readonly catchUp?: ((root: ThreadRef, known: ReadonlyArray<ThreadRef>) => Promise<void>) | undefined
}
