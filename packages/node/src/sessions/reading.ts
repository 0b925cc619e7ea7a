import type { Adapter, Rollcall, TranscriptSource } from "@agent-rollcall/core"
import { roomIn } from "@agent-rollcall/core/internal"
import { hasStore } from "../transcript/marks.ts"
import { CHUNK_BYTES, chunksOf, problemWith } from "./disk.ts"
import type { Family } from "./family.ts"
import type { PathProblem, ReplayPathOptions } from "./options.ts"
import { type Suspects, UNKNOWN_FORMAT } from "./search.ts"
import type { SessionHooks } from "./session.ts"

/** The files of one session, with as little as tells whether each is still the one that was read. */
export interface FilesRead {
  read: ReadonlyArray<{
    readonly id: string
    readonly path: string
    readonly bytes: number
    readonly modifiedAt: number
  }>
}

export type TranscriptsInFiles = (adapter: Adapter, files: FilesRead) => TranscriptSource

const READ_OVER_ACP =
  "This session is left out, since it was already read over ACP and its subagents would count twice. Replay it alone."

/** One call of `replayPath`: its pace, its counts and its problems. */
export class PathReading implements SessionHooks {
  readonly rollcall: Rollcall
  readonly options: ReplayPathOptions
  readonly problems = new Map<string, PathProblem>()
  readonly onFile: SessionHooks["onFile"]
  readonly isFollowed: SessionHooks["isFollowed"]
  readonly transcriptsIn: TranscriptsInFiles | undefined
  sessions = 0
  files = 0
  lines = 0
  totalBytes = 0
  #bytes = 0
  readonly #told = new Set<string>()

  constructor(rollcall: Rollcall, options: ReplayPathOptions, transcriptsIn?: TranscriptsInFiles) {
    this.transcriptsIn = transcriptsIn
    this.rollcall = rollcall
    this.options = options
    this.onFile = options.onFile
    this.isFollowed = options.follow
  }

  readonly onRow = (): void => void this.lines++

  /** Each path is told of once, however often it is searched. */
  readonly onProblem = (problem: PathProblem): void => {
    if (this.problems.has(problem.path)) return
    this.problems.set(problem.path, problem)
    this.options.onProblem?.(problem)
  }

  /** True the first time for each path. */
  readonly isNews = (path: string): boolean => !this.#told.has(path) && Boolean(this.#told.add(path))

  /** A file's bytes, no faster than the store and `onProgress` take them. */
  async *chunks(path: string, cursor?: { offset: number }): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunksOf(path, cursor, CHUNK_BYTES)) {
      this.options.signal?.throwIfAborted()
      yield chunk
      await this.advance(chunk.length)
    }
  }

  /** Counts bytes as read, and waits for the store and `onProgress`. */
  async advance(bytes: number): Promise<void> {
    this.#bytes += bytes
    await roomIn(this.rollcall)
    await this.options.onProgress?.({ bytes: this.#bytes, totalBytes: Math.max(this.totalBytes, this.#bytes) })
  }

  /** Over ACP a session's children have other ids, so they could not be matched with the saved ones. Tells of it too. */
  async wasReadOverAcp({ top }: Family): Promise<boolean> {
    const { rollcall } = this
    const rootId = top.thread.parentId ?? top.thread.id
    const known = rollcall.list({ rootId })[0] ?? (hasStore(rollcall) ? await rollcall.store.root(rootId) : undefined)
    if (known?.provider !== "acp") return false
    this.onProblem({ path: top.path, message: READ_OVER_ACP })
    return true
  }

  /** A fault of the file becomes a problem. */
  async attempt(path: string, read: () => Promise<void>): Promise<void> {
    await read().catch((error: unknown) => this.onProblem(problemWith(path, error)))
  }

  /** Tells of the files in an unknown format that were asked for, and that no session has claimed. */
  tellOfUnclaimed(suspects: Suspects): void {
    for (const adapter of this.options.adapters) {
      if ((this.options.provider ?? adapter.name) !== adapter.name) continue
      for (const { path, problem, isAskedFor } of suspects(adapter)) {
        if (!isAskedFor || problem !== undefined || this.problems.has(path) || !this.isNews(path)) continue
        const connection = this.rollcall.attach(adapter, { file: () => path })
        connection.warn("unlisted_child", UNKNOWN_FORMAT)
        connection.end()
      }
    }
  }
}
