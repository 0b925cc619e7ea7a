// Holds the children that a session's rows name against the files that it has, so that neither is lost in silence.

import type { RowReader, SavedFile, SavedSessions, Translation } from "@agent-rollcall/core/adapter"
import type { PathProblem } from "./options.ts"
import type { Suspect } from "./search.ts"

export interface CensusFinding {
  readonly code: "missing_file" | "unlisted_child"
  readonly message: string
  readonly path: string | null
  readonly line?: number | undefined
  /** The thread under which a child is surely missing. */
  readonly lackingId?: string | undefined
  /** The child whose file is missing, and the thread whose row named it. */
  readonly fileless?: { readonly id: string; readonly namedBy: string | undefined } | undefined
}

/** What lies around a session's files. A stream has nothing. */
export interface Surroundings {
  /** Also if that file is read with another session. */
  readonly hasFile: (id: string) => boolean
  readonly suspects: ReadonlyArray<Suspect>
  /** True the first time for each path. */
  readonly isNews: (path: string) => boolean
  readonly onProblem: (problem: PathProblem) => void
}

interface Place {
  readonly id?: string | undefined
  readonly path: string | null
}

/** How far the start of a child may lie outside the times of its session's rows. */
const SLACK_MS = 60_000
const QUOTED_LENGTH = 100
const WITHOUT_FILE = "so its usage is not complete, and subagents of its own may be missing."

const quoted = (id: string) => JSON.stringify(id.slice(0, QUOTED_LENGTH))
const whyUnread = ({ problem }: Suspect) => problem?.message ?? "Its format is not known."

export class Census {
  readonly #saved: SavedSessions
  /** The parent of each thread that has a file. */
  readonly #parents = new Map<string, string | null>()
  readonly #registered = new Set<string>()
  /** The children's files that no row has registered yet. */
  readonly #unlisted = new Map<string, { readonly file: SavedFile; readonly reader: RowReader }>()
  /** The children that should have a file and have none yet, each with the row that named it. */
  readonly #fileless = new Map<string, Place & { readonly line: number | undefined }>()
  /** The children that need no file, and those whose file has been told of. */
  readonly #excused = new Set<string>()
  #earliest = Infinity
  #latest = -Infinity

  constructor(saved: SavedSessions) {
    this.#saved = saved
  }

  addFile(file: SavedFile, reader: RowReader): void {
    const { id, parentId, isInternal, startedAt } = file
    this.#parents.set(id, parentId)
    this.#fileless.delete(id)
    this.#earliest = Math.min(this.#earliest, startedAt ?? -Infinity)
    if (parentId !== null && !isInternal && !this.#registered.has(id)) this.#unlisted.set(id, { file, reader })
    this.take({ threadId: id, signals: reader.opening }, file, undefined)
  }

  take({ threadId, signals, at }: Translation, from: Place, line: number | undefined): void {
    if (at !== undefined && at > this.#latest) this.#latest = at
    // A file that comes late may speak for a child that was listed under another id.
    if (threadId !== null && threadId !== from.id) this.#fileless.delete(threadId)
    for (const signal of signals) {
      if (signal.type !== "register") continue
      const { id, parentId } = signal
      // A child's file also names its ancestors, which whoever asks for that child does not miss.
      const isOfDescendant = parentId === from.id || this.#parents.get(from.id ?? "") === null
      if (isOfDescendant && !this.#parents.has(id) && !this.#fileless.has(id) && !this.#excused.has(id)) {
        if (this.#saved.hasOwnFile?.(signal)) this.#fileless.set(id, { id: from.id, path: from.path, line })
        else this.#excused.add(id)
      }
      this.#registered.add(id)
      this.#unlisted.delete(id)
    }
  }

  /** Rows that were not read may have spawned at any later time. */
  loseRows(): void {
    this.#latest = Infinity
  }

  /** Gives each only once. */
  findings(around: Surroundings | undefined): Array<CensusFinding> {
    if (this.#fileless.size + this.#unlisted.size + (around?.suspects.length ?? 0) === 0) return []
    return [...this.#missingFiles(around), ...this.#unlistedFiles(), ...(around ? this.#unreadFiles(around) : [])]
  }

  *#missingFiles(around: Surroundings | undefined): Generator<CensusFinding> {
    for (const [id, { id: namedBy, path, line }] of this.#fileless) {
      if (around?.hasFile(id)) continue
      this.#fileless.delete(id)
      this.#excused.add(id)
      this.loseRows()
      const unread = around?.suspects.find((suspect) => suspect.id === id)
      const message =
        around === undefined
          ? `A stream is read without the file of the subagent ${quoted(id)}, ${WITHOUT_FILE}`
          : unread === undefined
            ? `The file of the subagent ${quoted(id)} is missing or empty, ${WITHOUT_FILE}`
            : `The file of the subagent ${quoted(id)} cannot be read, ${WITHOUT_FILE}`
      yield { code: "missing_file", message, path, line, fileless: { id, namedBy } }
    }
  }

  *#unlistedFiles(): Generator<CensusFinding> {
    for (const [id, { file, reader }] of this.#unlisted) {
      this.#unlisted.delete(id)
      if (reader.isInternal?.()) continue
      const message = `This is the file of the subagent ${quoted(id)}, which could not be placed, and is missing from the tree.`
      yield { code: "unlisted_child", message, path: file.path, lackingId: file.parentId ?? undefined }
    }
  }

  *#unreadFiles({ suspects, isNews, onProblem }: Surroundings): Generator<CensusFinding> {
    for (const suspect of suspects) {
      const { path, id, parentId, problem, isAskedFor } = suspect
      const isListed = id !== undefined && this.#registered.has(id)
      const isOurs = isListed || (typeof parentId === "string" && this.#parents.has(parentId))
      if (!(isOurs || (!isAskedFor && this.#mayHold(suspect))) || !isNews(path)) continue
      if (isOurs && problem !== undefined) onProblem(problem)
      if (isListed && problem !== undefined) continue
      const claim = isListed
        ? "This file of a subagent is skipped."
        : isOurs
          ? "This holds a subagent of the session, which is missing from the tree."
          : "This is skipped, and may hold a subagent of the session."
      const lackingId = isOurs && !isListed ? (parentId ?? undefined) : undefined
      yield { code: "unlisted_child", message: `${claim} ${whyUnread(suspect)}`, path, lackingId }
    }
  }

  #mayHold({ parentId, startedBetween: [earliest, latest] = [-Infinity, Infinity] }: Suspect): boolean {
    const end = this.#latest === -Infinity ? Infinity : this.#latest
    return parentId === undefined && latest >= this.#earliest - SLACK_MS && earliest <= end + SLACK_MS
  }
}
