// The transcripts of a live session's children, from their files. Claude writes those a little late, so a file that is
// read just as its child ends may lack the answer.

import type { TranscriptSource } from "@agent-rollcall/core"
import { fieldsOf, type History, textOf } from "@agent-rollcall/core/adapter"
import { savedTranscripts } from "@agent-rollcall/node"
import { setTimeout as sleep } from "node:timers/promises"
import { claude } from "../adapter.ts"

const WAITS_MS = [50, 100, 200, 400, 800]
/** The files of those that ended before have long been written. */
const ENDS_KEPT = 256

export class SavedSource {
  readonly #read: TranscriptSource
  /** By child: the message that its latest answer was taken from. */
  readonly #answers = new Map<string, string>()

  constructor(env: Readonly<Record<string, string | undefined>>) {
    this.#read = savedTranscripts(claude, { env })
  }

  /** Call it before the connection has the frame, since a listener may ask for the transcript at once. */
  readonly see = (frame: unknown): undefined => {
    const { subtype, task_id: id, report_message_uuids: messages } = fieldsOf(frame)
    if (subtype !== "task_notification" || typeof id !== "string") return
    const answer = Array.isArray(messages) ? textOf(messages.at(-1)) : undefined
    this.#answers.delete(id)
    if (answer !== undefined) this.#answers.set(id, answer)
    const [oldest] = this.#answers.keys()
    if (oldest !== undefined && this.#answers.size > ENDS_KEPT) this.#answers.delete(oldest)
  }

  readonly read: TranscriptSource = async (child) => {
    const answer = this.#answers.get(child.threadId)
    const isBehind = ({ items }: History): boolean =>
      answer !== undefined && !items.some(({ id }) => id.startsWith(answer)) && !hasHandback(items)
    for (const wait of WAITS_MS) {
      const history = await this.#read(child)
      // A quick child may have no file yet.
      if (history === undefined ? answer === undefined : !isBehind(history)) return history
      await sleep(wait)
    }
    const history = await this.#read(child)
    return history && isBehind(history) ? { ...history, isWhole: false } : history
  }
}

/** The item of a tool call does not bear the id of its message. */
const hasHandback = (items: History["items"]): boolean =>
  items.slice(-2).some((item) => item.kind === "tool_call" && item.name === "SubagentHandback")
