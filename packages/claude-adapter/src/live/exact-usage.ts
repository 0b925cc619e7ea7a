// The wire understates a child's spend, and the child's file has all of it. Claude writes that file a little late.

import type { Connection } from "@agent-rollcall/core"
import { type Fields, fieldsOf, type TallySignal, textOf } from "@agent-rollcall/core/adapter"
import { splitLines } from "@agent-rollcall/node/internal"
import { createReadStream } from "node:fs"
import { readdir } from "node:fs/promises"
import { homedir } from "node:os"
import { basename, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { home } from "../saved/files.ts"
import { countOf, Fork, isQuiet } from "../saved/rows.ts"
import { Transcript } from "../saved/transcript.ts"

const WAITS_MS = [50, 100, 200, 400, 800, 1600]

/** What the wire has shown of a child, by which a file that is behind is told from one that is whole. */
interface Watch {
  /** Rises with each start and end, so that a read for an earlier one is dropped. */
  epoch: number
  messageId?: string | undefined
  tally?: TallySignal
}

interface End {
  readonly sessionId: string
  readonly isCompleted: boolean
  /** The size of the last request. */
  readonly size: number | undefined
}

/** Where the process that Rollcall runs saves its sessions. */
export const projectsOf = (env: Readonly<Record<string, string | undefined>>): string =>
  join(home(env, env.HOME ?? homedir()), "projects")

async function readTranscript(path: string, id: string, lineBytes: number): Promise<Transcript | undefined> {
  const transcript = new Transcript(id)
  const fork = new Fork()
  let isWhole = true
  const lines = splitLines(lineBytes, {
    onLine(text) {
      const row = isQuiet(text) ? undefined : fork.ownPartOf(fieldsOf(JSON.parse(text)))
      if (row !== undefined) transcript.read(row, undefined)
    },
    onTooLong: () => (isWhole = false),
  })
  for await (const chunk of createReadStream(path)) lines.write(chunk)
  lines.end()
  return isWhole ? transcript : undefined
}

function isUpToDate({ end, requests }: Transcript, { messageId, tally }: Watch, { isCompleted, size }: End): boolean {
  if (end === undefined || (end === "completed") !== isCompleted) return false
  if (messageId !== undefined && !requests.has(messageId)) return false
  if (!isCompleted) return true
  const { inputTokens, outputTokens } = requests.latest
  return requests.count > (tally?.steps ?? 0) && (!size || (size >= inputTokens && size <= inputTokens + outputTokens))
}

export class ExactUsage {
  readonly #connection: Connection
  readonly #projects: string
  readonly #lineBytes: number
  readonly #watches = new Map<string, Watch>()
  readonly #reads = new Set<Promise<void>>()
  readonly #finished = new AbortController()
  #project: string | undefined

  constructor(connection: Connection, env: Readonly<Record<string, string | undefined>>, lineBytes: number) {
    this.#connection = connection
    this.#projects = projectsOf(env)
    this.#lineBytes = lineBytes
  }

  /** Call it after the connection has had the frame. */
  see(frame: Fields): void {
    const { type, subtype, task_id: taskId, session_id: sessionId } = frame
    if (type === "assistant") return this.#noteWork(frame)
    if (type !== "system" || typeof taskId !== "string" || typeof sessionId !== "string") return
    if (subtype === "task_started" && frame.task_type === "local_agent") this.#advance(taskId, true)
    if (subtype === "task_notification" && this.#watches.has(taskId)) {
      const size = countOf(fieldsOf(frame.usage).total_tokens)
      this.#afterEnd(taskId, { sessionId, isCompleted: frame.status === "completed", size })
    }
    if (!Array.isArray(frame.workflow_progress)) return
    for (const { agentId: id, state, tokens } of frame.workflow_progress.map(fieldsOf)) {
      if (typeof id !== "string" || this.#watches.has(id) || (state !== "done" && state !== "error")) continue
      this.#afterEnd(id, { sessionId, isCompleted: state === "done", size: countOf(tokens) })
    }
  }

  /** Takes a last look at the files that are still awaited. */
  async finish(): Promise<void> {
    this.#finished.abort()
    await Promise.all(this.#reads)
  }

  #noteWork(frame: Fields): void {
    const watch = this.#watches.get(textOf(frame.agent_id) ?? "")
    const { id, model } = fieldsOf(frame.message)
    if (watch !== undefined && model !== "<synthetic>") watch.messageId = textOf(id) ?? watch.messageId
  }

  #advance(id: string, hasBegun: boolean): Watch {
    const watch = this.#watches.get(id) ?? { epoch: 0 }
    this.#watches.set(id, watch)
    watch.epoch++
    // A tally replaces every other figure, and this one knows nothing of a later run.
    if (hasBegun && watch.tally?.incompleteReason === null) {
      this.#connection.signal([{ ...watch.tally, incompleteReason: "partly_reported" }])
    }
    return watch
  }

  #afterEnd(id: string, end: End): void {
    const read = this.#awaitFile(id, this.#advance(id, false), end).finally(() => this.#reads.delete(read))
    this.#reads.add(read)
  }

  async #awaitFile(id: string, watch: Watch, end: End): Promise<void> {
    const { epoch } = watch
    const { signal } = this.#finished
    for (const wait of [...WAITS_MS, undefined]) {
      const isLast = wait === undefined || signal.aborted
      const transcript = await this.#read(id, end.sessionId).catch(() => undefined)
      if (watch.epoch !== epoch) return
      const isCurrent = transcript !== undefined && isUpToDate(transcript, watch, end)
      const missing = transcript?.unseen.missingCounts
      if (missing !== undefined && (isCurrent || isLast)) {
        this.#connection.warn("invalid_frame", `In the saved file of ${id}: ${missing}`)
      }
      if (isCurrent) {
        watch.tally = transcript.tally
        return this.#connection.signal([watch.tally])
      }
      if (isLast) return
      await sleep(wait, undefined, { signal, ref: false }).catch(() => {})
    }
  }

  /** The name of a project's folder is Claude's own affair, so the session is looked for. */
  async #read(id: string, sessionId: string): Promise<Transcript | undefined> {
    const listed = await readdir(this.#projects)
    for (const project of this.#project === undefined ? listed : [this.#project, ...listed]) {
      const folder = join(this.#projects, project, basename(sessionId), "subagents")
      const names = await readdir(folder, { recursive: true }).catch(() => [])
      const name = names.find((each) => basename(each) === `agent-${id}.jsonl`)
      if (name === undefined) continue
      this.#project = project
      return readTranscript(join(folder, name), id, this.#lineBytes)
    }
    return undefined
  }
}
