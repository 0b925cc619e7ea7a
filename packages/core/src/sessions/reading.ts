import type { Rollcall } from "../api.ts"
import { roomIn } from "../durable/pace.ts"
import type { SavedFile } from "../saved.ts"
import { decode } from "../transcript/decode.ts"
import { withCompanion } from "./companion.ts"
import { chunksOf, problemWith } from "./disk.ts"
import type { Family, ThreadFile } from "./family.ts"
import type { PathProblem, ReplayPathOptions } from "./options.ts"
import { playSession, type SessionHooks } from "./session.ts"

/** One call of `replayPath`: its pace, its counts and its problems. */
export class Reading implements SessionHooks {
  readonly rollcall: Rollcall
  readonly options: ReplayPathOptions
  readonly problems = new Map<string, PathProblem>()
  readonly onFile: SessionHooks["onFile"]
  readonly isFollowed: SessionHooks["isFollowed"]
  sessions = 0
  files = 0
  lines = 0
  totalBytes = 0
  #bytes = 0

  constructor(rollcall: Rollcall, options: ReplayPathOptions) {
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

  /** A file's bytes, no faster than the store and `onProgress` take them. */
  async *chunks(path: string, cursor?: { offset: number }): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunksOf(path, cursor)) {
      this.options.signal?.throwIfAborted()
      this.#bytes += chunk.length
      yield chunk
      await roomIn(this.rollcall)
      await this.options.onProgress?.({ bytes: this.#bytes, totalBytes: Math.max(this.totalBytes, this.#bytes) })
    }
  }

  /** A fault of the file becomes a problem. */
  async attempt(path: string, read: () => Promise<void>): Promise<void> {
    await read().catch((error: unknown) => this.onProblem(problemWith(path, error)))
  }

  async open({ top, files }: Family) {
    const described = new Map<ThreadFile, SavedFile>()
    for (const file of files) described.set(file, await withCompanion(file, this.onProblem))
    this.sessions++
    return { described, player: playSession(this.rollcall, top, [...described.values()], this) }
  }

  async whole(family: Family): Promise<void> {
    const { described, player } = await this.open(family)
    try {
      for (const [{ path }, file] of described) {
        this.files++
        await this.attempt(path, async () => {
          const rows = player.begin(file)
          for await (const chunk of decode(this.chunks(path))) rows.write(chunk)
          rows.end()
        })
      }
    } finally {
      if (this.options.keepOpen) player.leaveOpen()
      else player.end()
    }
  }
}
