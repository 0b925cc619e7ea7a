// The stream shows every session of the server. Only this client's own reach the tree, so that it never stops, or
// answers for, someone else's.

import type { ClientOptions, Connection, FrameTag } from "@agent-rollcall/core"
import { fieldsOf, messageOf, parseJson, textOf } from "@agent-rollcall/core/adapter"
import { type Event, eventOf, sessionOf } from "../events.ts"

interface Member {
  readonly root: string
  readonly directory: string | undefined
}

export class Inbox {
  readonly #members = new Map<string, Member>()
  readonly #connection: Connection
  readonly #onFrame: ClientOptions["onFrame"]
  readonly #onEvent: (event: Event, tag: FrameTag) => void
  readonly #held: Array<string> = []
  #holds = 0

  constructor(connection: Connection, options: ClientOptions, onEvent: (event: Event, tag: FrameTag) => void) {
    this.#connection = connection
    this.#onFrame = options.onFrame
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

  /** Keeps the stream's events back while the past is read, so that they come after it. */
  async holding(readBack: () => Promise<unknown>): Promise<void> {
    this.#holds++
    try {
      await readBack()
    } finally {
      if (--this.#holds === 0) for (const data of this.#held.splice(0)) this.receive(data)
    }
  }

  receive(data: string): void {
    if (this.#holds > 0) return void this.#held.push(data)
    const frame = parseJson(data)
    if (frame === undefined) this.#connection.push(data)
    else this.take(frame)
  }

  take(frame: unknown): void {
    const event = eventOf(frame)
    const id = event && sessionOf(event)
    if (event === undefined || id === undefined) return this.#show(frame, "connection")
    const parentId = event.type.startsWith("session.") ? textOf(fieldsOf(event.properties.info).parentID) : undefined
    const member = this.#members.get(id) ?? this.#members.get(parentId ?? "")
    if (member === undefined) return this.#show(frame, "foreign")
    this.#members.set(id, member)
    const tag = this.#connection.push(frame)
    this.#onEvent(event, tag)
    this.#show(frame, tag)
  }

  #show(frame: unknown, tag: FrameTag | "connection" | "foreign"): void {
    const failed = (error: unknown): void =>
      this.#connection.warn("listener_failed", `A listener threw: ${messageOf(error)}`)
    const whose = typeof tag === "string" ? { owner: tag, subagentId: null, rootId: null, isRequest: false } : tag
    try {
      const returned: unknown = this.#onFrame?.(frame, whose)
      if (returned instanceof Promise) returned.catch(failed)
    } catch (error) {
      failed(error)
    }
  }
}
