// Calls the app's listeners, so that one that throws is a diagnostic and harms nothing else.

import type { Connection, Tap, TappedConnection, Traffic, Unsubscribe } from "../api.ts"
import { messageOf } from "../errors.ts"
import type {
  Delta,
  Diagnostic,
  FrameTag,
  GuardTrip,
  ItemEvent,
  RootRecord,
  Subagent,
  SubagentEvent,
  Task,
  Trace,
  TranscriptEvent,
  Turn,
} from "../model.ts"
import { diagnosticMasker } from "../secrets/mask.ts"
import type { Node } from "./tree.ts"

type Listener<A> = (value: A) => unknown

class Channel<A> {
  // Replaced, never changed, so that a delivery goes to those who listened when it was sent.
  #entries: ReadonlyArray<{ listener: Listener<A> | null }> = []
  /** Set while work is done over, of which its listeners have been told. */
  isMuted = false
  readonly #outbox: Outbox
  readonly #onFailure: (error: unknown) => void

  constructor(outbox: Outbox, onFailure: (error: unknown) => void) {
    this.#outbox = outbox
    this.#onFailure = onFailure
  }

  get isHeard(): boolean {
    return this.#entries.length > 0
  }

  listen(listener: Listener<A>): Unsubscribe {
    const entry: { listener: Listener<A> | null } = { listener }
    this.#entries = [...this.#entries, entry]
    return () => {
      entry.listener = null
      this.#entries = this.#entries.filter((other) => other !== entry)
    }
  }

  send(value: A): void {
    const entries = this.#entries
    if (entries.length === 0 || this.isMuted) return
    this.#outbox.enqueue(() => {
      for (const { listener } of entries) if (listener !== null) this.call(listener, value)
    })
  }

  call<B>(listener: Listener<B>, value: B): void {
    try {
      const returned = listener(value)
      if (returned instanceof Promise) returned.catch(this.#onFailure)
    } catch (error) {
      this.#onFailure(error)
    }
  }

  clear(): void {
    this.#entries = []
  }
}

/** Listeners are called after a frame has been applied whole, and in order even if one of them pushes a frame. */
export class Outbox {
  #queue: Array<() => void> = []
  #isFlushing = false

  readonly #listenerFailed = (error: unknown): void => {
    const message = `A listener threw: ${diagnosticMasker()(messageOf(error))}`
    this.diagnostics.send({ code: "listener_failed", message, provider: null, line: null })
    this.flush()
  }

  // A failure of a diagnostics listener has nowhere to go but back to that listener.
  readonly diagnostics = new Channel<Diagnostic>(this, () => {})
  readonly events = new Channel<SubagentEvent>(this, this.#listenerFailed)
  readonly items = new Channel<ItemEvent>(this, this.#listenerFailed)
  readonly transcript = new Channel<TranscriptEvent>(this, this.#listenerFailed)
  readonly deltas = new Channel<Delta>(this, this.#listenerFailed)
  readonly roots = new Channel<RootRecord>(this, this.#listenerFailed)
  readonly tasks = new Channel<Task>(this, this.#listenerFailed)
  readonly trips = new Channel<GuardTrip>(this, this.#listenerFailed)
  readonly traces = new Channel<Trace>(this, this.#listenerFailed)
  readonly forgotten = new Channel<string>(this, this.#listenerFailed)
  readonly restored = new Channel<void>(this, this.#listenerFailed)
  readonly turns = new Channel<Turn>(this, this.#listenerFailed)
  /** A root or a visible child changed, or a child became visible. */
  readonly moved = new Channel<Node>(this, this.#listenerFailed)
  /** A record changed, whether or not a store has it yet. */
  readonly changes = new Channel<{ readonly subagent: Subagent; readonly formerId?: string }>(
    this,
    this.#listenerFailed,
  )

  enqueue(delivery: () => void): void {
    this.#queue.push(delivery)
  }

  /** What `action` causes is delivered after it has returned. It must not throw. */
  holding(action: () => void): void {
    const wasFlushing = this.#isFlushing
    this.#isFlushing = true
    action()
    this.#isFlushing = wasFlushing
    this.flush()
  }

  flush(): void {
    if (this.#isFlushing || this.#queue.length === 0) return
    this.#isFlushing = true
    for (const deliver of this.#queue) deliver()
    this.#queue = []
    this.#isFlushing = false
  }

  clear(): void {
    for (const channel of Object.values(this)) if (channel instanceof Channel) channel.clear()
  }
}

// ---- Callbacks of the app that are called at once, with a frame

/** A tap that throws is told no more, and the connection goes on. */
export function listenIn(
  tap: Tap,
  connection: TappedConnection,
  onFailure: (error: unknown) => void,
): (traffic: Traffic) => void {
  if (typeof tap?.open !== "function") {
    throw new TypeError('record takes a recorder, such as createRecorder(path) from "agent-rollcall/testkit".')
  }
  let tell: ((traffic: Traffic) => void) | undefined
  try {
    tell = tap.open(connection)
  } catch (error) {
    onFailure(error)
  }
  return (traffic) => {
    try {
      tell?.(traffic)
    } catch (error) {
      tell = undefined
      onFailure(error)
    }
    if (traffic.kind === "end") tell = undefined
  }
}

/** Wraps an app's `onFrame`, so that a throw or a rejection is a diagnostic of the connection and stops nothing. */
export function guardOnFrame<Frame>(
  connection: Connection,
  onFrame: ((frame: Frame, tag: FrameTag) => unknown) | undefined,
): (frame: Frame, tag: FrameTag) => void {
  const failed = (error: unknown): void => connection.warn("listener_failed", `onFrame threw: ${messageOf(error)}`)
  return (frame, tag) => {
    try {
      const returned = onFrame?.(frame, tag)
      if (returned instanceof Promise) returned.catch(failed)
    } catch (error) {
      failed(error)
    }
  }
}
