import type { ReplayOptions } from "../transcript/replay.ts"
import type { Adapter } from "@agent-rollcall/core"

/** A file or folder that could not be read. The others still are. */
export interface PathProblem {
  readonly path: string
  readonly message: string
}

/** How far `replayPath` has read. */
export interface ReadProgress {
  readonly bytes: number
  readonly totalBytes: number
}

/** Which saved sessions to take. */
export interface SessionFilter {
  /** The provider's id of a root, or its start. */
  readonly root?: string | undefined
  /** Only sessions that were last written at or after this time, in epoch milliseconds. */
  readonly since?: number | undefined
  /** Only sessions that began before this time. */
  readonly until?: number | undefined
}

/** What `listSessions` and `replayPath` both take. */
export interface SearchOptions extends SessionFilter {
  readonly adapters: ReadonlyArray<Adapter>
  readonly provider?: string | undefined
  readonly signal?: AbortSignal | undefined
  readonly onProblem?: ((problem: PathProblem) => void) | undefined
}

/** The options of `replayPath`. */
export interface ReplayPathOptions extends ReplayOptions, SearchOptions {
  /**
   * Goes on reading what is added, until `signal` aborts. Then it resolves. With a store, open children then stay open
   * for the next `follow`, and end as `unknown` if none comes within 15 minutes. A database cannot be followed.
   */
  readonly follow?: boolean | undefined
  /** Called after each piece that is read. Reading waits for a promise that it returns. */
  readonly onProgress?: ((progress: ReadProgress) => void | Promise<void>) | undefined
  /** Told which file the lines that follow are from, as in a `Trace`. */
  readonly onFile?: ((path: string) => void) | undefined
}
