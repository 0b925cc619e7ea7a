import type { Control, ControlContext } from "./control.ts"
import type { SavedSessions } from "./saved.ts"
import type { Signal } from "./signal.ts"

/** A sign that a child is being spawned. Unless a `register` accounts for it, it becomes a diagnostic. */
export interface SpawnSign {
  /** The call's id, or else the child's. */
  readonly id: string
  /** `returned` and `refused` count only for an id that was `called`, so they may be given for any tool's call. */
  readonly state: "called" | "returned" | "refused"
}

/** What one frame means. */
export interface Translation {
  /** The provider's id of the thread whose frame this is. Null for a frame of the connection itself. */
  readonly threadId: string | null
  readonly signals: ReadonlyArray<Signal>
  readonly isRequest?: boolean | undefined
  /** The frame's own time, in epoch milliseconds. */
  readonly at?: number | undefined
  /** Why a known frame could not be read. It becomes a diagnostic. */
  readonly problem?: string | undefined
  readonly spawns?: ReadonlyArray<SpawnSign> | undefined
}

/**
 * Identities that an adapter remembers, such as which child a call spawned. It is part of a snapshot, and it is
 * bounded: what has long gone unused is dropped.
 */
export interface Memory {
  readonly get: (key: string) => string | undefined
  readonly set: (key: string, value: string) => void
  readonly delete: (key: string) => void
}

/** Reads the frames of one connection. It is synchronous and does no I/O. */
export interface Translator {
  readonly translate: (frame: unknown) => Translation
  /** Reads a frame that the app sent. */
  readonly sent?: ((frame: unknown) => ReadonlyArray<Signal>) | undefined
  /**
   * A shortcut past `JSON.parse` for frequent frames. It returns undefined for any other text, and must
   * otherwise mean exactly what `translate` would.
   */
  readonly skim?: (text: string) => Translation | undefined
}

/** Translates one provider's frames into signals. It never decides a status. */
export interface Adapter {
  /** The `provider` of its subagents. */
  readonly name: string
  /** Whether this frame can only have come from this provider. */
  readonly detect: (frame: unknown) => boolean
  /** `shared` is the same for all connections of this provider and prefix; `local` ends with the connection. */
  readonly open: (memory: { readonly shared: Memory; readonly local: Memory }) => Translator
  /** Stock phrases that it finds in prose and that decide a status. Blanking a recording's prose keeps what they match. */
  readonly phrases?: ReadonlyArray<RegExp> | undefined
  /** How to read the sessions that the provider saves on disk. */
  readonly saved?: SavedSessions | undefined
  /** Used for a connection that has a `request` function. */
  readonly control?: ((context: ControlContext) => Control) | undefined
}
