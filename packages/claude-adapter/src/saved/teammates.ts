// A teammate's caller knows it by its name, and its file by an id. No call id ties the two.

import { fieldsOf, type Outcome, parseJson, type SavedFile, textOf } from "@agent-rollcall/core/adapter"

const NAME_IN_ID = /^a(.+)-[\da-f]{16}$/
const OPENING = /^\s*<teammate-message teammate_id="([^"]*)"[^>]*>/

function messagesIn(text: string): Array<readonly [from: string, body: string]> {
  if (!text.startsWith("<teammate-message")) return []
  return text.split("</teammate-message>").flatMap((part) => {
    const [opening, from] = OPENING.exec(part) ?? []
    return opening === undefined || from === undefined ? [] : [[from, part.slice(opening.length).trim()] as const]
  })
}

/** The text of a teammate's first prompt. Undefined for any other child's. */
export const assignmentIn = (prompt: string): string | undefined => messagesIn(prompt)[0]?.[1]

export interface TeammateEnd {
  readonly name: string
  readonly outcome: Outcome
  /** A delivery waits for the caller's turn to end, so the message bears its own time. */
  readonly timestamp: string | undefined
  readonly isIdle: boolean
}

/** A teammate says that it is idle after each run, and that it agrees to shut down after its last. */
export function teammateEndsIn(text: string): Array<TeammateEnd> {
  return messagesIn(text).flatMap(([name, body]): Array<TeammateEnd> => {
    const { type, idleReason, failureReason, timestamp } = fieldsOf(parseJson(body))
    if (type !== "idle_notification" && type !== "shutdown_approved") return []
    const outcome: Outcome =
      idleReason === "failed"
        ? { status: "failed", error: textOf(failureReason) }
        : { status: idleReason === "interrupted" ? "interrupted" : "completed" }
    return [{ name, outcome, timestamp: textOf(timestamp), isIdle: type === "idle_notification" }]
  })
}

const nameOf = ({ id, companion }: SavedFile): string | undefined =>
  textOf(fieldsOf(companion).name) ?? NAME_IN_ID.exec(id)?.[1]

export class Teammates {
  /** By id: the files that no call has claimed yet, the oldest first. */
  readonly #unclaimed = new Map<string, { readonly name: string | undefined; readonly prompt: string | undefined }>()
  /** By name: the id under which it is listed. */
  readonly #ids = new Map<string, string>()
  /** By name: those that were listed before they had a file. */
  readonly #fileless = new Map<string, string>()

  idOf(name: string): string | undefined {
    return this.#ids.get(name)
  }

  /** A file that comes late, as when a session is followed, must not list its teammate a second time. */
  listedIdOf(file: SavedFile): string {
    const name = fieldsOf(file.companion).toolUseId === undefined ? nameOf(file) : undefined
    const id = name === undefined ? undefined : this.#fileless.get(name)
    if (name !== undefined) this.#fileless.delete(name)
    return id ?? file.id
  }

  addFile(file: SavedFile, prompt: string | undefined): void {
    this.#unclaimed.set(file.id, { name: nameOf(file), prompt })
  }

  /** Gives the id of the teammate that a call has spawned: its file's, or else `address`. */
  claim(name: string, prompt: string | undefined, address: string): string {
    const files = [...this.#unclaimed]
    const [id] =
      files.find(([, file]) => file.name === name) ??
      files.find(([, file]) => file.name === undefined && file.prompt === prompt) ??
      []
    if (id === undefined) this.#fileless.set(name, address)
    else this.#unclaimed.delete(id)
    this.#ids.set(name, id ?? address)
    return id ?? address
  }
}
