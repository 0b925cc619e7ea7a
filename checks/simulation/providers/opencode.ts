import { opencode } from "@agent-rollcall/opencode-adapter"
import { about, type Facts, type Frame, type News, registers } from "../frame.ts"
import { type Agent, type Call, idOf } from "../truth.ts"
import type { Provider, Reply, Stage, Voice } from "./provider.ts"

/** A message as the server keeps it. */
interface Message {
  info: { readonly id: string; readonly time: { readonly created: number; readonly completed?: number } }
  readonly parts: Map<string, object>
}

const ABORTED = { name: "MessageAbortedError", data: { message: "Aborted" } }

const messageIdOf = ({ serial }: { readonly serial: number }): string => `msg_${idOf(serial)}`

const tokensOf = (input: number, output: number) => ({
  total: input + output,
  input,
  output,
  reasoning: 0,
  cache: { read: 0, write: 0 },
})

const sessionOf = ({ id, parent, name }: Agent) => ({
  id,
  directory: "/demo/project",
  ...(parent ? { parentID: parent.id, title: `${name} (@general subagent)`, agent: "general" } : { title: name }),
})

const permissionOf = ({ id }: Agent, call: Call) => ({
  id: `per_${call.serial}`,
  sessionID: id,
  permission: "bash",
  patterns: ["ls"],
  tool: { messageID: messageIdOf(call), callID: `call_${call.serial}` },
})

class OpenCodeVoice implements Voice {
  readonly #stage: Stage
  readonly #histories = new Map<Agent, Map<string, Message>>()

  constructor(stage: Stage) {
    this.#stage = stage
  }

  greet(root: Agent): Array<Frame> {
    return [{ value: { type: "session.created", properties: { sessionID: root.id, info: sessionOf(root) } }, news: [] }]
  }

  began(agent: Agent): void {
    const { id, parent, run } = agent
    const { now } = this.#stage
    if (parent !== null && run.cause !== null) {
      this.#openStep(parent, run.cause)
      if (run.number === 1) this.#announce(agent, "session.created")
      this.#task(
        parent,
        agent,
        run.cause,
        { status: "running", time: { start: now() } },
        { ...registers(agent), announces: run.number },
      )
    }
    const info = { id: messageIdOf(run), role: "user", sessionID: id, time: { created: now() } }
    this.#message(agent, info, { began: true })
    this.#status(agent, "busy")
  }

  usedTool(agent: Agent, call: Call): void {
    this.#startTool(agent, call)
    this.#endTool(agent, call)
  }

  retried(agent: Agent, call: Call): void {
    const status = { type: "retry", attempt: 1, message: "Overloaded", next: this.#stage.now() }
    this.#send(agent, "session.status", { status }, about(agent, { shows: call }))
  }

  asked(agent: Agent, call: Call): void {
    this.#startTool(agent, call)
    this.#send(
      agent,
      "permission.asked",
      permissionOf(agent, call),
      about(agent, { waits: true, asks: `per_${call.serial}` }),
    )
  }

  answered(agent: Agent, call: Call): void {
    const reply = { requestID: `per_${call.serial}`, reply: "once" }
    this.#send(agent, "permission.replied", reply, about(agent, { waits: false }))
    this.#endTool(agent, call)
  }

  ended(agent: Agent, call: Call): void {
    const { parent, run } = agent
    const { now } = this.#stage
    const status = run.end ?? "interrupted"
    const patch = { cause: "status_patch", status } as const
    const idle = { cause: "idle", status } as const
    this.#openStep(agent, call)
    if (status === "completed") {
      const part = { id: `prt_${call.serial}`, type: "text", text: run.text, time: { start: now(), end: now() } }
      this.#part(agent, call, part, about(agent, { shows: call, text: true }))
      this.#closeStep(agent, call, { finish: "stop" }, { hint: patch })
      this.#status(agent, "busy")
    } else {
      const error = status === "failed" ? { name: "APIError", data: { message: run.text } } : ABORTED
      const hint = status === "failed" ? ({ cause: "system_error", status } as const) : patch
      this.#send(agent, "session.error", { error }, about(agent, { hint, text: true }))
      this.#status(agent, "idle", { hint: idle })
      this.#closeStep(agent, call, { error, tokens: tokensOf(0, 0) }, { hint: patch, counts: [] })
    }
    this.#status(agent, "idle", { report: true, needsWhole: true, hint: idle })
    this.#send(agent, "session.idle", {}, about(agent, { hint: idle }))
    if (parent === null || run.cause === null) return
    const outcome =
      status === "completed"
        ? { status, output: `<task state="completed">\n<task_result>\n${run.text}\n</task_result>\n</task>` }
        : { status: "error", error: status === "failed" ? `Subagent failed: ${run.text}` : "Task cancelled" }
    const returned = about(agent, { parent: "surely", hint: { cause: "call_returned", status } })
    this.#task(parent, agent, run.cause, { ...outcome, time: { end: now() } }, returned)
    if (parent.isWorking && parent.run.openCall === null) this.#closeStep(parent, run.cause, { finish: "tool-calls" })
  }

  gossip(child: Agent): void {
    this.#announce(child, "session.updated")
  }

  stranger(): void {
    const properties = { sessionID: idOf(this.#stage.world.serial()), status: { type: "busy" } }
    this.#stage.send({ value: { type: "session.status", properties }, news: [] })
  }

  stopTarget(method: string): Agent | undefined {
    return method.endsWith("/abort") ? this.#stage.world.find(method.split("/")[2]) : undefined
  }

  reply(method: string): Reply {
    const { agents } = this.#stage.world
    const working = agents.filter(({ isWorking }) => isWorking)
    if (method === "GET /question") return { result: [] }
    if (method === "GET /session/status") {
      const result = Object.fromEntries(working.map(({ id }) => [id, { type: "busy" }]))
      return { result, news: agents.map((agent) => about(agent, { isHistory: true })) }
    }
    if (method === "GET /permission") {
      const result = working.flatMap((agent) => {
        const { isAsking, openCall } = agent.run
        return isAsking && openCall ? [permissionOf(agent, openCall)] : []
      })
      return { result }
    }
    const [, , id, subject] = method.split("/")
    const agent = this.#stage.world.find(id)
    if (agent === undefined) throw new Error(`${method} names no session.`)
    const news = agent.children.map((child) => registers(child, "perhaps"))
    if (subject === "children") return { result: agent.children.map(sessionOf), news }
    if (subject !== "message") return { result: sessionOf(agent) }
    const result = [...this.#history(agent).values()].map(({ info, parts }) => ({ info, parts: [...parts.values()] }))
    return { result, news: [...news, ...[agent, ...agent.children].map((one) => about(one, { isHistory: true }))] }
  }

  #announce(child: Agent, type: string): void {
    const value = { type, properties: { sessionID: child.id, info: sessionOf(child) } }
    this.#stage.send({ value, news: [registers(child)], isMovable: true })
  }

  #task(parent: Agent, child: Agent, call: Call, state: object, news: News): void {
    const { serial } = child.run
    const input = { description: child.name, prompt: "Go on.", subagent_type: "general" }
    const metadata = { parentSessionId: parent.id, sessionId: child.id }
    const part = { id: `prt_${serial}`, type: "tool", tool: "task", callID: `call_${serial}` }
    const value = { ...part, state: { input, metadata, ...state } }
    this.#part(parent, call, value, about(parent, { shows: call }), news)
  }

  #startTool(agent: Agent, call: Call): void {
    this.#openStep(agent, call)
    this.#tool(agent, call, { status: "running" })
  }

  #endTool(agent: Agent, call: Call): void {
    this.#tool(agent, call, { status: "completed", output: "a b" })
    this.#closeStep(agent, call, { finish: "tool-calls" })
  }

  #tool(agent: Agent, call: Call, state: object): void {
    const part = { id: `prt_${call.serial}`, type: "tool", tool: "bash", callID: `call_${call.serial}` }
    const value = { ...part, state: { input: { command: "ls" }, ...state } }
    this.#part(agent, call, value, about(agent, { shows: call }))
  }

  #openStep(agent: Agent, call: Call): void {
    const id = messageIdOf(call)
    if (this.#history(agent).has(id)) return
    const step = { id, parentID: messageIdOf(agent.run), role: "assistant", sessionID: agent.id, modelID: "m" }
    const info = { ...step, tokens: tokensOf(0, 0), time: { created: this.#stage.now() } }
    this.#message(agent, info, { began: true, shows: call, isLive: true })
    this.#status(agent, "busy")
  }

  #closeStep(agent: Agent, call: Call, fields: object, facts: Facts = {}): void {
    const opened = this.#history(agent).get(messageIdOf(call))?.info
    if (opened === undefined) throw new Error("A step closes that never opened.")
    const time = { ...opened.time, completed: this.#stage.now() }
    const info = { ...opened, tokens: tokensOf(call.inputTokens, call.outputTokens), time, ...fields }
    this.#message(agent, info, { shows: call, counts: [call], ...facts })
  }

  #history(agent: Agent): Map<string, Message> {
    const history = this.#histories.get(agent) ?? new Map<string, Message>()
    this.#histories.set(agent, history)
    return history
  }

  #message(agent: Agent, info: Message["info"], facts: Facts): void {
    const history = this.#history(agent)
    history.set(info.id, { info, parts: history.get(info.id)?.parts ?? new Map() })
    const value = { type: "message.updated", properties: { sessionID: agent.id, info } }
    this.#stage.send({ value, news: [about(agent, facts)], isMovable: true })
  }

  #part(agent: Agent, call: Call, fields: { readonly id: string }, ...news: Array<News>): void {
    const part = { ...fields, sessionID: agent.id, messageID: messageIdOf(call) }
    this.#history(agent).get(part.messageID)?.parts.set(part.id, part)
    this.#send(agent, "message.part.updated", { part, time: this.#stage.now() }, ...news)
  }

  #status(agent: Agent, type: "busy" | "idle", facts: Facts = {}): void {
    this.#send(agent, "session.status", { status: { type } }, about(agent, facts))
  }

  #send({ id }: Agent, type: string, properties: object, ...news: Array<News>): void {
    this.#stage.send({ value: { type, properties: { sessionID: id, ...properties } }, news })
  }
}

export const openCodeProvider: Provider = {
  adapter: opencode,
  voice: (stage) => new OpenCodeVoice(stage),
  isBackground: { first: false, later: false },
  rootsPerConnection: 2,
  history: "messages",
  stopsOneTurn: true,
  pushesResponses: false,
}
