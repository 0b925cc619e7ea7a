// The root of one owned process: its prompts, and the gate that keeps it quiet after a Stop.

import { randomUUID } from "node:crypto"
import type { Connection } from "@agent-rollcall/core"
import { type Adapter, type Fields, fieldsOf } from "@agent-rollcall/core/adapter"
import type { AgentThread } from "@agent-rollcall/node"
import { Identities } from "../identities.ts"
import { changeTimers, WAKEUP, wakeOf } from "../timers.ts"
import { expectSession } from "../translate.ts"
import { Gate } from "./gate.ts"
import type { Session, Wiring } from "./session.ts"

const GATE_HOOK = "rollcall_gate"

/** The `hooks` of an `initialize` request: the app's own, and the gate. */
export function withGateHook(given: unknown): Fields {
  const hooks = fieldsOf(given)
  const others: ReadonlyArray<unknown> = Array.isArray(hooks.UserPromptSubmit) ? hooks.UserPromptSubmit : []
  return { ...hooks, UserPromptSubmit: [...others, { hookCallbackIds: [GATE_HOOK] }] }
}

export class Conversation implements Wiring {
  readonly adapter: Adapter
  readonly #gate = new Gate()
  /** The prompts that no turn has taken yet. */
  readonly #unstarted = new Map<unknown, (isQueued: boolean) => void>()
  /** Older versions do not say what becomes of a prompt. */
  #tellsOfPrompts = false
  /** A resumed Claude has neither begun a turn nor asked the hook. */
  #isResuming: boolean
  #rootId: string
  #ids: Identities | undefined

  constructor(sessionId: string, isResumed: boolean) {
    this.#gate.isInPlace = true
    this.#gate.holdsUnknownTimers = this.#isResuming = isResumed
    const { adapter } = this.#gate
    this.#rootId = sessionId
    this.adapter = {
      ...adapter,
      open: (memory, wants) => {
        const id = (this.#rootId = expectSession(memory, sessionId))
        const ids = new Identities(memory.shared, id)
        // These ended with the process that ran this conversation before.
        for (const fact of ["shells", "queued", "notices", "firing", "held"] as const) ids.delete(fact, id)
        changeTimers(ids, (timers) => timers.filter((timer) => timer.id !== WAKEUP || timer.isStopped))
        if (isResumed) ids.set("resumed", id)
        this.#ids = ids
        const translator = adapter.open(memory, wants)
        // Its prompts are followed here, where `send` must leave the queue before its turn is ended.
        const sent = (frame: unknown) => (fieldsOf(frame).type === "user" ? [] : (translator.sent?.(frame) ?? []))
        return { ...translator, sent }
      },
    }
  }

  /** The provider's id of the root. */
  get threadId(): string {
    return this.#rootId
  }

  readonly onAttached = (connection: Connection): void => {
    this.#gate.tell = (note) => connection.sent(note)
  }

  /** Claude sets its cron jobs again when it resumes. */
  tellOfTimers(connection: Connection): void {
    if (this.#ids !== undefined) connection.signal([wakeOf(this.#ids)])
  }

  readonly serve = ({ subtype, callback_id: id, input }: Fields): Promise<unknown> | undefined =>
    subtype === "hook_callback" && id === GATE_HOOK
      ? this.#gate.pass(fieldsOf(input), this.#gate.sourceOf(fieldsOf(input)))
      : undefined

  /** A resumed Claude files the ends of its earlier tasks in a turn that asks neither the hook nor the model. */
  #passOverFiling({ type, subtype, state, request }: Fields): void {
    if (!this.#isResuming) return
    const isFiling = type === "system" && subtype === "task_notification"
    if (isFiling) this.#gate.tell({ type: "rollcall_note", subtype: "held_notice" })
    if (isFiling || subtype === "init" || state === "started" || fieldsOf(request).callback_id === GATE_HOOK) {
      this.#isResuming = false
    }
  }

  readonly afterFrame = (frame: Fields, connection: Connection): void => {
    this.#passOverFiling(frame)
    this.#gate.afterFrame(frame, connection)
    const { type, state, command_uuid: promptId, capabilities } = frame
    // A resumed Claude may run a turn of its own, which ends before it has said a word of the first prompt.
    if (!this.#tellsOfPrompts && Array.isArray(capabilities) && capabilities.includes("msg_lifecycle_v1")) {
      this.#tellsOfPrompts = true
      for (const setQueued of this.#unstarted.values()) setQueued(true)
    }
    const id = this.#rootId
    const isTurnOwed = (): boolean => this.#tellsOfPrompts && this.#unstarted.size > 0
    if (type === "result" && isTurnOwed()) connection.signal([{ type: "active", id }])
    if (type !== "command_lifecycle") return
    this.#tellsOfPrompts = true
    const setQueued = this.#unstarted.get(promptId)
    setQueued?.(state === "queued")
    if (setQueued === undefined || state === "queued") return
    this.#unstarted.delete(promptId)
    // A prompt that is cancelled before its turn has no `result`.
    if (state === "cancelled" && !isTurnOwed() && connection.turn(id)?.id === null) {
      connection.signal([{ type: "report", id, status: "interrupted" }])
    }
  }

  thread({ live, request }: Session, rootId: string | undefined, cwd: string | undefined): Promise<AgentThread> {
    return live.thread({
      threadId: this.#rootId,
      rootId,
      cwd,
      request,
      beginTurn: async (content, setQueued) => {
        const uuid = randomUUID()
        this.#gate.open()
        this.#unstarted.set(uuid, setQueued)
        setQueued(this.#tellsOfPrompts)
        live.send({ type: "user", message: { role: "user", content }, parent_tool_use_id: null, uuid })
      },
      interrupt: () => request("interrupt"),
      release: () => {
        // A shell keeps no tree from settling, but it would keep Claude from exiting.
        for (const id of this.#ids?.getAll("shells", this.#rootId) ?? [])
          request("stop_task", { task_id: id }).catch(() => {})
        return live.close()
      },
    })
  }
}
