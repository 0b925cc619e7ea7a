import { codex } from "@agent-rollcall/codex-adapter"
import { codexFrames as Frames } from "@agent-rollcall/codex-adapter/testing"
import { about, type Facts, type Frame, type News, registers } from "../frame.ts"
import { type Agent, type Call, idOf, type Run, spendOf } from "../truth.ts"
import type { Params, Provider, Reply, Stage, Voice } from "./provider.ts"

const MODEL = "gpt-5.5"

const pathOf = ({ parent, name }: Agent): string => (parent === null ? "/root" : `${pathOf(parent)}/${name}`)
const commandOf = ({ serial }: Call) => ({ id: `call_${serial}`, command: "ls" })
const answerOf = (run: Run) => Frames.agentMessage(`msg_${run.serial}`, run.text, "final_answer")

class CodexVoice implements Voice {
  readonly #stage: Stage
  readonly #version: 1 | 2
  readonly #reported = new Map<Agent, Array<Call>>()
  /** After a reconnect, a thread sends only its status until it is resumed. */
  readonly #unsubscribed = new Set<Agent>()
  readonly #unloaded = new Set<Agent>()
  /** The roots that a client started. They are known to be idle before their first turn. */
  readonly #started = new Set<Agent>()

  constructor(stage: Stage, version: 1 | 2) {
    this.#stage = stage
    this.#version = version
  }

  greet(root: Agent): Array<Frame> {
    return [{ value: Frames.threadStarted({ id: root.id, model: MODEL }, this.#stage.now()), news: [] }]
  }

  reconnected(isNewProcess: boolean): void {
    for (const agent of this.#stage.world.agents) (isNewProcess ? this.#unloaded : this.#unsubscribed).add(agent)
    if (isNewProcess) this.#unsubscribed.clear()
  }

  began(agent: Agent): void {
    const { parent, run } = agent
    const isNew = run.number === 1 && !this.#started.has(agent)
    if (this.#unloaded.delete(agent) || isNew) this.#status(agent, "idle", { agent, run: run.number - 1 })
    if (parent !== null && run.cause !== null) this.#delegate(parent, agent, run.cause)
    this.#status(agent, "active", about(agent, { began: true }))
    this.#keyed(agent, Frames.turnStarted(this.#turn(agent)), { began: true })
    if (parent !== null && run.cause !== null) this.#count(parent, run.cause)
  }

  usedTool(agent: Agent, call: Call): void {
    this.#startCommand(agent, call)
    this.#endCommand(agent, call)
  }

  retried(agent: Agent, call: Call): void {
    this.#keyed(agent, Frames.retrying(this.#turn(agent), 1, this.#stage.now()), { shows: call })
  }

  asked(agent: Agent, call: Call): void {
    this.#startCommand(agent, call)
    this.#status(agent, "waitingOnApproval", about(agent, { waits: true }))
    const request = Frames.approvalRequest(this.#turn(agent), call.serial, commandOf(call), this.#stage.now())
    this.#keyed(agent, request, { waits: true, asks: String(call.serial) })
  }

  answered(agent: Agent, call: Call): void {
    this.#resolve(agent, call)
    this.#status(agent, "active", about(agent, { waits: false }))
    this.#endCommand(agent, call)
  }

  ended(agent: Agent, call: Call): void {
    const { run, parent } = agent
    const { now } = this.#stage
    const turn = this.#turn(agent)
    const report = { report: true, text: true, shows: call } as const
    if (run.end === "failed") {
      this.#status(agent, "systemError", about(agent, { hint: { cause: "system_error", status: "failed" } }))
      this.#keyed(agent, Frames.error(turn, run.text, now()), report)
      return this.#keyed(agent, Frames.turnCompleted(turn, { status: "failed", error: run.text }, now()), report)
    }
    if (run.end === "completed") {
      const answer = answerOf(run)
      this.#keyed(agent, Frames.messageDelta(turn, answer.id, run.text, now()), {})
      this.#keyed(agent, Frames.itemCompleted(turn, answer, now()), { shows: call, isLive: true })
      this.#count(agent, call)
    }
    this.#status(agent, "idle", about(agent, { hint: { cause: "idle", status: "completed" } }))
    const end =
      run.end === "completed" ? { status: run.end, answer: answerOf(run) } : { status: "interrupted" as const }
    this.#keyed(agent, Frames.turnCompleted(turn, end, now()), report)
    if (run.isAsking) this.#resolve(agent, call)
    if (this.#version === 1 || parent === null || run.end !== "completed") return
    const hint = { cause: "hearsay", status: "completed" } as const
    this.#activity(parent, agent, "completed", `subagent-completed-${turn.turnId}`, [
      about(agent, { names: true, hint }),
    ])
  }

  gossip(child: Agent): void {
    const { parent, run } = child
    const id = `call_${this.#stage.world.serial()}`
    if (parent === null || !parent.isWorking) {
      this.#unloaded.add(child)
      return this.#status(child, "notLoaded", about(child, { hint: { cause: "unloaded", status: "interrupted" } }))
    }
    if (this.#version === 2) return this.#activity(parent, child, "interacted", id, [about(parent)])
    const status = run.end ?? "interrupted"
    const state = {
      status: status === "failed" ? "errored" : status,
      message: status === "interrupted" ? null : run.text,
    }
    const wait = { id, tool: "wait", status: "completed", senderThreadId: parent.id } as const
    const item = Frames.collabAgentToolCall({
      ...wait,
      receiverThreadIds: [child.id],
      agentsStates: { [child.id]: state },
    })
    const value = Frames.itemCompleted(this.#turn(parent), item, this.#stage.now())
    this.#send(parent, { value, news: [about(parent), about(child, { hint: { cause: "hearsay", status } })] })
  }

  /** Every client gets the turns of another tree's children, and never their registration. */
  stranger(): void {
    const { world, now, send } = this.#stage
    const id = idOf(world.serial())
    const turn = { threadId: id, turnId: id, rootTurnId: id, startedAt: now() }
    send({ value: Frames.statusChanged(id, "active", now()), news: [] })
    send({ value: Frames.turnStarted(turn), news: [], isMovable: true })
  }

  stopTarget(method: string, params: Params): Agent | undefined {
    return method === "turn/interrupt" ? this.#stage.world.find(params.threadId) : undefined
  }

  lookupTarget(method: string, { threadId, limit }: Params): Agent | undefined {
    return method === "thread/turns/list" && limit === 1 ? this.#stage.world.find(threadId) : undefined
  }

  refusesStop(target: Agent, { turnId }: Params): boolean {
    return turnId !== "" && !(target.isWorking && turnId === idOf(target.run.serial))
  }

  reply(method: string, params: Params): Reply {
    const { world } = this.#stage
    if (method === "thread/loaded/list") {
      return { result: { data: world.agents.filter((agent) => !this.#unloaded.has(agent)).map(({ id }) => id) } }
    }
    if (method === "initialize") return { result: { userAgent: "simulated" } }
    if (method === "thread/start") {
      const root = world.add(null)
      this.#started.add(root)
      return { result: { thread: this.#thread(root) } }
    }
    const agent = world.find(params.threadId ?? params.ancestorThreadId)
    if (agent === undefined) throw new Error(`${method} names no thread.`)
    const news = [registers(agent, "perhaps")]
    switch (method) {
      case "thread/backgroundTerminals/clean":
        return { result: {} }
      case "thread/unsubscribe":
        this.#unsubscribed.add(agent)
        return { result: {} }
      case "turn/start":
        world.prompt(agent)
        return { result: { turn: this.#savedTurn(agent.run) } }
      case "thread/read":
        return { result: { thread: this.#thread(agent) }, news }
      case "thread/backgroundTerminals/list":
      case "thread/items/list":
        return { result: { data: [] } }
      case "thread/list": {
        if (params.archived) return { result: { data: [] } }
        const under = world.agents.filter((other) => other !== agent && other.isUnder(agent))
        const data = under.map((other) => this.#thread(other))
        return { result: { data }, news: under.map((other) => registers(other, "perhaps")) }
      }
      case "thread/turns/list": {
        const data = agent.runs.map((run) => this.#savedTurn(run)).reverse()
        return { result: { data }, news: [about(agent, { parent: "perhaps", isHistory: true })] }
      }
      case "thread/resume": {
        this.#unsubscribed.delete(agent)
        const sendsUsage = this.#unloaded.delete(agent) || params.excludeTurns === false
        const afterwards = (): void => (sendsUsage ? this.#count(agent) : undefined)
        return { result: { thread: this.#thread(agent) }, news, afterwards }
      }
      default:
        throw new Error(`Codex has no method ${method}.`)
    }
  }

  #thread(agent: Agent) {
    const { id, parent, isWorking } = agent
    const run = agent.runs.at(-1)
    const resting = this.#unloaded.has(agent) ? "notLoaded" : run?.end === "failed" ? "systemError" : "idle"
    const status = isWorking
      ? { type: "active", activeFlags: run?.isAsking ? ["waitingOnApproval"] : [] }
      : { type: resting }
    const source = parent && { subAgent: { thread_spawn: { parent_thread_id: parent.id, depth: agent.depth } } }
    return { id, parentThreadId: parent?.id ?? null, source: source ?? "vscode", status, model: MODEL, turns: [] }
  }

  #savedTurn(run: Run) {
    return {
      id: idOf(run.serial),
      rootTurnId: idOf(run.rootTurn),
      status: run.end ?? "inProgress",
      items: run.end === "completed" ? [answerOf(run)] : [],
      error: run.end === "failed" ? { message: run.text } : null,
      completedAt: run.end === null || run.isKilled ? null : Math.floor(this.#stage.now() / 1000),
    }
  }

  #turn({ id, run }: Agent) {
    return { threadId: id, turnId: idOf(run.serial), rootTurnId: idOf(run.rootTurn), startedAt: this.#stage.now() }
  }

  #delegate(parent: Agent, child: Agent, call: Call): void {
    const isSpawn = child.run.number === 1
    const id = `call_${call.serial}`
    const news = [about(parent, { shows: call }), ...(isSpawn ? [registers(child)] : [])]
    if (this.#version === 2) return this.#activity(parent, child, isSpawn ? "started" : "interacted", id, news)
    // The state that Codex gives is the one from before the call.
    const state = { status: isSpawn ? "pendingInit" : "completed", message: null }
    const item = Frames.collabAgentToolCall({
      id,
      tool: isSpawn ? "spawnAgent" : "sendInput",
      status: "completed",
      senderThreadId: parent.id,
      receiverThreadIds: [child.id],
      prompt: "Go on.",
      agentsStates: { [child.id]: state },
    })
    this.#send(parent, {
      value: Frames.itemCompleted(this.#turn(parent), item, this.#stage.now()),
      news,
      isMovable: true,
    })
  }

  #activity(actor: Agent, child: Agent, kind: "started" | "interacted" | "completed", id: string, news: Array<News>) {
    const item = Frames.subAgentActivity({ id, kind, agentThreadId: child.id, agentPath: pathOf(child) })
    for (const phase of [Frames.itemStarted, Frames.itemCompleted]) {
      this.#send(actor, { value: phase(this.#turn(actor), item, this.#stage.now()), news, isMovable: true })
    }
  }

  #startCommand(agent: Agent, call: Call): void {
    const item = Frames.commandExecution(commandOf(call), "inProgress")
    this.#keyed(agent, Frames.itemStarted(this.#turn(agent), item, this.#stage.now()), { shows: call, isLive: true })
  }

  #endCommand(agent: Agent, call: Call): void {
    const item = Frames.commandExecution(commandOf(call), "completed", "a b")
    this.#keyed(agent, Frames.itemCompleted(this.#turn(agent), item, this.#stage.now()), { shows: call })
    this.#count(agent, call)
  }

  #resolve(agent: Agent, call: Call): void {
    const value = Frames.requestResolved(agent.id, call.serial, this.#stage.now())
    this.#send(agent, { value, news: [about(agent, { waits: false })] })
  }

  /** With no call, the same total again. */
  #count(agent: Agent, call?: Call): void {
    const counts = [...(this.#reported.get(agent) ?? []), ...(call ? [call] : [])]
    const last = counts.at(-1)
    if (last === undefined) return
    this.#reported.set(agent, counts)
    const value = Frames.tokenUsage(this.#turn(agent), { total: spendOf(counts), last }, this.#stage.now())
    this.#send(agent, { value, news: [about(agent, { counts })], isMovable: true })
  }

  #status(agent: Agent, type: Parameters<typeof Frames.statusChanged>[1], news: News): void {
    this.#stage.send({ value: Frames.statusChanged(agent.id, type, this.#stage.now()), news: [news] })
  }

  #keyed(agent: Agent, value: unknown, facts: Facts): void {
    this.#send(agent, { value, news: [about(agent, { names: true, ...facts })], isMovable: true })
  }

  #send(thread: Agent, frame: Frame): void {
    if (this.#unsubscribed.has(thread)) this.#stage.withhold(frame)
    else this.#stage.send(frame)
  }
}

export const codexProvider = (version: 1 | 2): Provider => ({
  adapter: codex,
  voice: (stage) => new CodexVoice(stage, version),
  isBackground: { first: true, later: true },
  rootsPerConnection: 2,
  history: "runs",
  stopsOneTurn: true,
  pushesResponses: true,
})
