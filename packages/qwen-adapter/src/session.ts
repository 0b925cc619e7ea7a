// What the files of one session know together. Children's files are read first, so the root's rows can end their runs.

import type { EndStatus, Memory, SavedFile, Wants } from "@agent-rollcall/core/adapter"

/** What a child's meta file said when it was read, which is only once: a child that is followed outgrows it. */
export interface Meta {
  readonly name?: string | undefined
  readonly model?: string | undefined
  readonly callId?: string | undefined
  readonly parentId?: string | undefined
  readonly end?: EndStatus | undefined
  readonly error?: string | undefined
  readonly isInBackground?: boolean | undefined
  readonly runs?: number | undefined
  readonly writtenAt?: number | undefined
}

/** How far a child's own file has got. */
export interface Progress {
  readonly runs: number
  readonly runAt: number
  /** Qwen's id of the run, which only the model's replies bear. */
  readonly runId?: string | undefined
  readonly lastAt: number
  readonly replies: number
  /** The last row is a reply that calls no tool. The calls of a reply have rows of their own, so they may yet come. */
  readonly isAnswered: boolean
}

interface Kept {
  readonly meta: Meta
  readonly progress: Progress
  /** By the call's id: who made a spawning call, and what it named the child. */
  readonly spawn: { readonly callerId: string; readonly name?: string | undefined }
  /** By the call's id. */
  readonly child: string
  /** The latest error of a child's model, if nothing was answered since. */
  readonly error: string
  /** When the root's log last saw a child's model reply. */
  readonly repliedAt: number
  /** How many replies the result of its call counts. */
  readonly rounds: number
  /** When a child was said to have completed, before its own file had got that far. */
  readonly completedAt: number
  /** By the call's id. */
  readonly command: string
  /** A child that only its parent's rows have shown. */
  readonly fileless: true
  /** By the id of a background task. */
  readonly owner: string
  readonly turn: { readonly at: number; readonly isOpen: boolean }
}

export class Session {
  readonly rootId: string
  readonly wants: Wants | undefined
  readonly #files: ReadonlyArray<SavedFile>
  readonly #memory: Memory

  constructor(rootId: string, files: ReadonlyArray<SavedFile>, memory: Memory, wants: Wants | undefined) {
    this.rootId = rootId
    this.wants = wants
    this.#files = files
    this.#memory = memory
  }

  get<Kind extends keyof Kept>(kind: Kind, id: string): Kept[Kind] | undefined {
    const text = this.#memory.get(`${kind}:${id}`)
    return text === undefined ? undefined : JSON.parse(text)
  }

  set<Kind extends keyof Kept>(kind: Kind, id: string, value: Kept[Kind] | undefined): void {
    if (value === undefined) this.#memory.delete(`${kind}:${id}`)
    else this.#memory.set(`${kind}:${id}`, JSON.stringify(value))
  }

  hasFile(id: string): boolean {
    return this.get("meta", id) !== undefined || this.#files.some((file) => file.id === id)
  }

  /** The meta file, unless the child has worked since it was written. */
  currentMeta(id: string): Meta {
    const meta = this.get("meta", id) ?? {}
    return (meta.writtenAt ?? Infinity) >= (this.get("progress", id)?.lastAt ?? 0) ? meta : {}
  }
}
