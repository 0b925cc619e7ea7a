import { acp } from "@agent-rollcall/acp-adapter"
import { about, type Facts, type Frame, type News, registers } from "../frame.ts"
import { type Agent, type Call, idOf, spendOf } from "../truth.ts"
import type { Params, Provider, Reply, Stage, Voice } from "./provider.ts"

const STOP_REASONS = { completed: "end_turn", failed: "error", interrupted: "cancelled" }

const notification = (sessionId: string, sessionUpdate: string, fields: object) => ({
  jsonrpc: "2.0",
  method: "session/update",
  params: { sessionId, update: { sessionUpdate, ...fields } },
})

class AcpVoice implements Voice {
  readonly #stage: Stage
  readonly #version: 1 | 2

  constructor(stage: Stage, version: 1 | 2) {
    this.#stage = stage
    this.#version = version
  }

  greet({ id: sessionId, runs }: Agent): Array<Frame> {
    const id = this.#stage.world.serial()
    if (runs.length === 0) return [{ value: { jsonrpc: "2.0", id, result: { sessionId } }, news: [] }]
    return [
      { value: { jsonrpc: "2.0", id, method: "session/resume", params: { sessionId } }, news: [], isOutbound: true },
      { value: { jsonrpc: "2.0", id, result: {} }, news: [] },
    ]
  }

  began(agent: Agent): void {
    const { id: sessionId, parent, run, name } = agent
    if (parent === null) {
      const value = { jsonrpc: "2.0", id: run.serial, method: "session/prompt", params: { sessionId, prompt: [] } }
      this.#stage.send({ value, news: [about(agent)], isOutbound: true })
      if (this.#version === 2) this.#send({ jsonrpc: "2.0", id: run.serial, result: {} }, about(agent))
    } else if (run.number === 1) {
      const value = notification(parent.id, "subagent_update", { sessionId, title: name })
      this.#stage.send({ value, news: [about(parent), registers(agent)], isMovable: true })
    }
    this.#state(agent, { state: "running" }, { began: true }, { capabilities: { cancel: {} } })
  }

  usedTool(agent: Agent, call: Call): void {
    this.#startTool(agent, call)
    this.#endTool(agent, call)
  }

  /** ACP shows no retries. */
  retried(): void {}

  asked(agent: Agent, call: Call): void {
    this.#startTool(agent, call)
    const toolCall = { toolCallId: `call_${call.serial}` }
    const subject = this.#version === 1 ? { toolCall } : { subject: { type: "tool_call", toolCall } }
    const params = { sessionId: agent.id, ...subject, options: [] }
    const request = { jsonrpc: "2.0", id: call.serial, method: "session/request_permission", params }
    this.#send(request, about(agent, { waits: true, asks: String(call.serial) }))
    this.#state(agent, { state: "requires_action" }, { waits: true })
  }

  answered(agent: Agent, call: Call): void {
    const value = { jsonrpc: "2.0", id: call.serial, result: { outcome: { outcome: "selected", optionId: "yes" } } }
    this.#stage.send({ value, news: [about(agent, { waits: false })], isOutbound: true })
    this.#state(agent, { state: "running" }, { waits: false })
    this.#endTool(agent, call)
  }

  ended(agent: Agent, call: Call): void {
    const { id, parent, run } = agent
    const end = run.end ?? "interrupted"
    if (end === "completed") {
      const content = { type: "text", text: run.text }
      const chunk = notification(id, "agent_message_chunk", { messageId: `msg_${call.serial}`, content })
      const whole = notification(id, "agent_message", { messageId: `msg_${call.serial}`, content: [content] })
      this.#send(
        this.#version === 1 ? chunk : whole,
        about(agent, { shows: call, text: this.#version === 2 || "in part" }),
      )
    }
    const stopReason = STOP_REASONS[end]
    if (parent === null && this.#version === 1) {
      return this.#send({ jsonrpc: "2.0", id: run.serial, result: { stopReason } }, about(agent))
    }
    const counts = agent.calls.filter((one) => one.run === run.number && (one !== call || end === "completed"))
    const spend = spendOf(counts)
    const state = {
      state: "idle",
      stopReason,
      ...(end === "failed" && { error: { code: -32603, message: run.text } }),
      ...(this.#version === 2 && { usage: { ...spend, totalTokens: spend.inputTokens + spend.outputTokens } }),
    }
    const facts = {
      report: true,
      shows: call,
      counts: this.#version === 2 ? counts : [],
      ...(end === "failed" && { text: true }),
    } as const
    const capabilities = agent.isLingering ? {} : { capabilities: { cancel: null } }
    this.#state(agent, state, { ...facts, ...(agent.isLingering && { lingers: true }) }, capabilities)
  }

  ceasedToLinger(agent: Agent): void {
    const facts = { lingers: false, hint: { cause: "idle", status: "completed" } } as const
    this.#state(agent, { state: "idle" }, facts, { capabilities: { cancel: null } })
  }

  gossip(child: Agent): void {
    const used = this.#stage.world.serial()
    this.#send(notification(child.id, "usage_update", { used, size: 200_000 }), about(child))
  }

  stranger(): void {
    const content = { type: "text", text: "Hello." }
    this.#send(notification(idOf(this.#stage.world.serial()), "agent_message_chunk", { content }))
  }

  stopTarget(method: string, params: Params): Agent | undefined {
    return method === "session/cancel" ? this.#stage.world.find(params.sessionId) : undefined
  }

  reply(method: string): Reply {
    throw new Error(`ACP has no method ${method}.`)
  }

  /** In v2 a state comes twice: from the session itself, and from its parent. */
  #state(agent: Agent, fields: object, facts: Facts, patch: object = {}): void {
    const { id: sessionId, parent, isLingering } = agent
    const background = isLingering ? [{ type: "tool_call", toolCallId: `call_${agent.run.serial}` }] : []
    const state = this.#version === 2 ? { ...fields, background } : fields
    if (this.#version === 2) this.#send(notification(sessionId, "state_update", state), about(agent, facts))
    if (parent === null) return
    const mirror = notification(parent.id, "subagent_update", { sessionId, state, ...patch })
    this.#send(mirror, about(agent, { ...facts, parent: "surely" }))
  }

  #startTool(agent: Agent, call: Call): void {
    const fields = { toolCallId: `call_${call.serial}`, title: "ls", status: "pending" }
    const value = notification(agent.id, this.#version === 1 ? "tool_call" : "tool_call_update", fields)
    this.#send(value, about(agent, { shows: call }))
  }

  #endTool(agent: Agent, call: Call): void {
    const fields = { toolCallId: `call_${call.serial}`, status: "completed", rawOutput: "a b" }
    this.#send(notification(agent.id, "tool_call_update", fields), about(agent))
  }

  #send(value: unknown, ...news: Array<News>): void {
    this.#stage.send({ value, news: news.map((one) => ({ ...one, needsWhole: true })) })
  }
}

export const acpProvider = (version: 1 | 2): Provider => ({
  adapter: acp,
  voice: (stage) => new AcpVoice(stage, version),
  isBackground: { first: true, later: true },
  rootsPerConnection: 2,
  ...(version === 2 && { afterLingering: "rests" }),
  stopsOneTurn: false,
  pushesResponses: false,
})
