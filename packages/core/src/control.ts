import type { Signal } from "./signal.ts"
import type { Memory } from "./translation.ts"

/** Sends one request to the provider, and resolves with its result. It rejects if the provider refuses. */
export type SendRequest = (method: string, params: Readonly<Record<string, unknown>>) => Promise<unknown>

/** A thread as its provider knows it. */
export interface ThreadRef {
  /** The provider's id, with no prefix. */
  readonly id: string
  /** Null for a root. */
  readonly parentId: string | null
  readonly runKey: string | null
  /** True also for a thread whose end was only inferred. */
  readonly mayBeOpen: boolean
}

export interface StopScope {
  /** Set when only what this turn of the root started is to be stopped. */
  readonly turnId: string | undefined
}

export interface ControlContext {
  readonly request: SendRequest
  /** Gives the lifecycle what a response told. */
  readonly signal: (signals: ReadonlyArray<Signal>) => void
  readonly shared: Memory
  readonly local: Memory
}

/** The half of an adapter that acts. The core decides whom to ask and when, and keeps the deadlines. */
export interface Control {
  /** Asks one thread to stop. The answer proves nothing: its end does. False means that it cannot be asked. */
  readonly stop: (thread: ThreadRef, scope: StopScope) => Promise<boolean | void>
  /** Whether a root's turn can be stopped while the children of its other turns work on. The default is yes. */
  readonly sparesOtherTurns?: () => boolean
  /** Called before a Stop ends: registers the working descendants that the provider never announced. */
  readonly sweep?: (thread: ThreadRef, scope: StopScope) => Promise<void>
  /** Called when a child becomes visible: fetches the details that its frames lack. */
  readonly describe?: (child: ThreadRef) => Promise<void>
  /** Reads the state of one root's tree back after a reconnect. `known` has parents first. */
  readonly catchUp?: (root: ThreadRef, known: ReadonlyArray<ThreadRef>) => Promise<void>
}
