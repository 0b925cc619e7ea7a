// The wire understates a child's spend, and the child's file has all of it. Claude writes that file a little late.

import type { Connection } from "@agent-rollcall/core"
import { type Fields, fieldsOf, type TallySignal, textOf } from "@agent-rollcall/core/adapter"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { setTimeout as sleep } from "node:timers/promises"
import { tokensOf } from "../messages.ts"
import type { Transcript } from "../saved/transcript.ts"
import { countOf } from "../figures.ts"
import { Usage } from "../wire.ts"
import { ChildFiles, projectsOf } from "./child-file.ts"
import { RunningUsage } from "./running-usage.ts"

const checkUsage = shapeChecker(Usage)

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

function isUpToDate({ end, requests }: Transcript, { messageId, tally }: Watch, { isCompleted, size }: End): boolean {
  if (end === undefined || (end === "completed") !== isCompleted) return false
  if (messageId !== undefined && !requests.has(messageId)) return false
  if (!isCompleted) return true
  const { inputTokens, outputTokens } = requests.latest
  return requests.count > (tally?.steps ?? 0) && (!size || (size >= inputTokens && size <= inputTokens + outputTokens))
}

export class ExactUsage {
  readonly #connection: Connection
  readonly #files: ChildFiles
  readonly #running: RunningUsage
  readonly #watches = new Map<string, Watch>()
  readonly #reads = new Set<Promise<void>>()
  readonly #finished = new AbortController()

  constructor(connection: Connection, env: Readonly<Record<string, string | undefined>>, lineBytes: number) {
    this.#connection = connection
    this.#files = new ChildFiles(projectsOf(env), lineBytes)
    this.#running = new RunningUsage(connection, this.#files)
  }

  /** Call it after the connection has had the frame. */
  see(frame: Fields): void {
    const { type, subtype, task_id: taskId, session_id: sessionId } = frame
    if (type === "assistant") return this.#noteWork(frame)
    if (type !== "system" || typeof taskId !== "string" || typeof sessionId !== "string") return
    if (subtype === "task_started" && frame.task_type === "local_agent") {
      this.#advance(taskId, true)
      this.#running.begin(taskId, sessionId)
    }
    if (subtype === "task_notification") this.#running.end(taskId)
    if (subtype === "task_progress") this.#running.noteWork(taskId)
    if (subtype === "task_notification" && this.#watches.has(taskId)) {
      const size = countOf(fieldsOf(frame.usage).total_tokens)
      this.#afterEnd(taskId, { sessionId, isCompleted: frame.status === "completed", size })
    }
    if (!Array.isArray(frame.workflow_progress)) return
    for (const { agentId: id, state, tokens } of frame.workflow_progress.map(fieldsOf)) {
      if (typeof id !== "string" || this.#watches.has(id)) continue
      if (state !== "done" && state !== "error") this.#running.begin(id, sessionId, taskId)
      else this.#afterEnd(id, { sessionId, isCompleted: state === "done", size: countOf(tokens) })
    }
  }

  /** Takes a last look at the files that are still awaited. */
  async finish(): Promise<void> {
    this.#finished.abort()
    this.#running.endAll()
    await Promise.all(this.#reads)
  }

  #noteWork(frame: Fields): void {
    const agentId = textOf(frame.agent_id) ?? ""
    const watch = this.#watches.get(agentId)
    const { id, model, usage: given } = fieldsOf(frame.message)
    if (watch === undefined || model === "<synthetic>" || typeof id !== "string") return
    watch.messageId = id
    const usage = checkUsage(given)
    if (usage instanceof WrongShape) return
    this.#running.noteRequest(agentId, id, { model: textOf(model) ?? null, tokens: tokensOf(usage) })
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
    this.#running.end(id)
    const read = this.#awaitFile(id, this.#advance(id, false), end).finally(() => this.#reads.delete(read))
    this.#reads.add(read)
  }

  async #awaitFile(id: string, watch: Watch, end: End): Promise<void> {
    const { epoch } = watch
    const { signal } = this.#finished
    for (const wait of [...WAITS_MS, undefined]) {
      const isLast = wait === undefined || signal.aborted
      const transcript = await this.#files
        .find(id, end.sessionId)
        .then((file) => file?.readWhole())
        .catch(() => undefined)
      if (watch.epoch !== epoch) return
      const isCurrent = transcript !== undefined && isUpToDate(transcript, watch, end)
      const missing = transcript?.unseen.missingCounts
      if (missing !== undefined && (isCurrent || isLast)) {
        this.#connection.warn("invalid_frame", `In the saved file of ${id}: ${missing}`)
      }
      if (isCurrent) {
        watch.tally = transcript.tally
        return this.#connection.signal([
          ...transcript.newFacts(),
          { ...watch.tally, requests: [...transcript.requests.byId.values()] },
        ])
      }
      if (isLast) return
      await sleep(wait, undefined, { signal, ref: false }).catch(() => {})
    }
  }
}
