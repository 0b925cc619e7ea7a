// A forked child's file refers to its parent's history, and then copies the parent's message that made the fork.

import { type Fields, fieldsOf } from "@agent-rollcall/core/adapter"
import { contentText } from "../messages.ts"

const PREAMBLE = /^<fork-boilerplate>[^]*?<\/fork-boilerplate>\s*(?:Your directive: )?/

export class Fork {
  #isCopying = false

  /** Given each row in turn, gives the part that is the child's own. Undefined for a row of its parent's. */
  ownPartOf(row: Fields): Fields | undefined {
    this.#isCopying ||= row.type === "fork-context-ref"
    if (!this.#isCopying) return row
    if (row.type !== "user") return undefined
    this.#isCopying = false
    // The prompt shares its row with a stand-in for the result of the parent's call.
    const message = fieldsOf(row.message)
    return { ...row, message: { ...message, content: contentText(message.content).replace(PREAMBLE, "") } }
  }
}
