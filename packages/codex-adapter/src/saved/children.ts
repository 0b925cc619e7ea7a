// What a parent's file says of its children. A child that has a file of its own speaks for itself.

import { type Fields, fieldsOf, type HintSignal, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { endsWithNotice, hearEnd, hearFollowUp, hearsayOf, liveState } from "../collab.ts"
import { unwrapped } from "../turns.ts"
import type { Parents } from "./meta.ts"
import { objectIn, textIn } from "./rows.ts"

const NOTIFICATION = /^<subagent_notification>([^]*)<\/subagent_notification>\s*$/
const FINAL_ANSWER = /^Message Type: FINAL_ANSWER\n(?:.+\n){0,8}?Payload:\n/
const ERRORED = /^Agent errored: ([^]*)\n\nThis agent's turn failed\./

export class Children {
  readonly #family: Parents
  readonly #heard = new Map<string, string>()
  readonly #idOfPath = new Map<unknown, string>()
  readonly #notified = new Set<string>()
  /** Children that were given more work before the notice of their last end came. */
  readonly #overtaken = new Set<string>()

  constructor(family: Parents) {
    this.#family = family
  }

  sift(signals: ReadonlyArray<Signal>): Array<Signal> {
    if (!signals.some(({ type }) => type === "hint" || type === "register")) return [...signals]
    return signals.flatMap((signal) => {
      // Its own file was read first, and has the later word.
      if (signal.type === "register" && this.#family.has(signal.id)) return { ...signal, effort: undefined }
      if (signal.type !== "hint") return signal
      if (this.#family.has(signal.id)) return []
      return hearEnd(this.#heard, { ...signal, error: signal.error && unwrapped(signal.error) })
    })
  }

  states(states: unknown): Array<Signal> {
    const live = Object.entries(fieldsOf(states)).map(([id, state]) => [this.#idOfPath.get(id) ?? id, liveState(state)])
    return this.sift(hearsayOf({ agentsStates: Object.fromEntries(live) }))
  }

  followUp(id: string, callId: string): Array<Signal> {
    if (this.#family.has(id)) return []
    if (!this.#notified.delete(id) && endsWithNotice(this.#heard, id)) this.#overtaken.add(id)
    return hearFollowUp(this.#heard, id, callId)
  }

  /** What a saved item says that the live readers leave to the child's own frames. */
  item(item: Fields, isFollowUp: boolean): Array<Signal> {
    const callId = textOf(item.id) ?? ""
    const id = textOf(item.agent_thread_id)
    if (id !== undefined) {
      this.#idOfPath.set(item.agent_path, id)
      return isFollowUp ? this.followUp(id, callId) : []
    }
    if (item.type !== "CollabAgentToolCall") return []
    const receivers = Array.isArray(item.receiver_agents) ? item.receiver_agents.map(fieldsOf) : []
    const described = receivers.flatMap(({ thread_id: id, agent_nickname, agent_role }): Array<Signal> =>
      typeof id === "string"
        ? [{ type: "describe", id, nickname: textOf(agent_nickname), role: textOf(agent_role) }]
        : [],
    )
    // These tools give the state from before they acted.
    const before = item.tool === "send_input" || item.tool === "close_agent" ? this.states(item.agents_states) : []
    const reached = Object.entries(item.tool === "send_input" ? fieldsOf(item.agents_states) : {})
    const runs = reached.flatMap(([id, state]) => (state === "not_found" ? [] : this.followUp(id, callId)))
    return [...described, ...before, ...runs]
  }

  /** Version 1 tells the parent of an end in a user message. */
  notification({ content }: Fields): Array<Signal> {
    const notice = objectIn(NOTIFICATION.exec(textIn(content))?.[1])
    const id = textOf(notice.agent_path) ?? textOf(notice.agent_id)
    if (id === undefined || this.#overtaken.delete(id)) return []
    this.#notified.add(id)
    return this.states({ [id]: notice.status })
  }

  /** Version 2 sends it a final answer, even for a failure. */
  answer({ author, content }: Fields): Array<Signal> {
    const id = this.#idOfPath.get(author)
    const text = textIn(content)
    const header = FINAL_ANSWER.exec(text)?.[0]
    if (id === undefined || header === undefined || this.#overtaken.delete(id)) return []
    this.#notified.add(id)
    const body = text.slice(header.length)
    const error = ERRORED.exec(body)?.[1]
    const about = { type: "hint", id, source: "hearsay" } as const
    const hint: HintSignal =
      error === undefined
        ? { ...about, status: "completed", result: textOf(body) }
        : { ...about, status: "failed", error }
    return this.sift([hint])
  }
}
