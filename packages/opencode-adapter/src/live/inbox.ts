// The stream shows every session of the server. Only this client's own reach the tree, so that it never stops, or
// answers for, someone else's.

import type { ClientOptions } from "@agent-rollcall/node"
import type { Connection, FrameTag } from "@agent-rollcall/core"
import { fieldsOf, guardOnFrame, parseJson, textOf } from "@agent-rollcall/core/adapter"
import { type Event, eventOf, sessionOf } from "../events.ts"

interface Member {
  readonly root: string
  readonly directory: string | undefined
}

const unowned = (owner: "connection" | "foreign"): FrameTag => ({
  owner,
  subagentId: null,
  rootId: null,
  isRequest: false,
})

export class Inbox {
  readonly #members = new Map<string, Member>()
  readonly #connection: Connection
  readonly #show: (frame: unknown, tag: FrameTag) => void
  readonly #onEvent: (event: Event, tag: FrameTag) => void

  constructor(connection: Connection, options: ClientOptions, onEvent: (event: Event, tag: FrameTag) => void) {
    this.#connection = connection
    this.#show = guardOnFrame(connection, options.onFrame)
    this.#onEvent = onEvent
  }

  adopt(root: string, directory: string | undefined): void {
    this.#members.set(root, { root, directory })
  }

  release(root: string): void {
    for (const [id, member] of this.#members) if (member.root === root) this.#members.delete(id)
  }

  directoryOf(id: string): string | undefined {
    return this.#members.get(id)?.directory
  }

  receive(data: string): void {
    const frame = parseJson(data)
    if (frame === undefined) this.#connection.push(data)
    else this.take(frame)
  }

  take(frame: unknown): void {
    const event = eventOf(frame)
    const id = event && sessionOf(event)
    if (event === undefined || id === undefined) return this.#show(frame, unowned("connection"))
    const parentId = event.type.startsWith("session.") ? textOf(fieldsOf(event.properties.info).parentID) : undefined
    const member = this.#members.get(id) ?? this.#members.get(parentId ?? "")
    if (member === undefined) return this.#show(frame, unowned("foreign"))
    this.#members.set(id, member)
    const tag = this.#connection.push(frame)
    this.#onEvent(event, tag)
    this.#show(frame, tag)
  }
}
