import { claude } from "@agent-rollcall/claude-adapter"
import { claudeFrames as Frames } from "@agent-rollcall/claude-adapter/testing"
import { about, type Facts, type Frame, type News, registers } from "../frame.ts"
import { type Agent, type Call, idOf } from "../truth.ts"
import type { Params, Provider, Reply, Stage, Voice } from "./provider.ts"

type Task = Parameters<typeof Frames.taskStarted>[0]
type Tool = ReturnType<typeof shellCall> | ReturnType<typeof Frames.agentCall>
type TaskEnd = Parameters<typeof Frames.taskUpdated>[1]

const SIZES = { contextTokens: 1000, toolUses: 1 }
const STOPPED = "[Request interrupted by user for tool use]"

const shellCall = ({ serial }: Call) => ({ id: `toolu_${serial}`, name: "Bash", input: { command: "ls" } })
const shellOf = ({ run }: Agent): string => `b${run.serial}`

function taskOf({ id, name, parent, depth, runs, run }: Agent): Task {
  return {
    id,
    runId: idOf(run.serial),
    spawnCallId: `toolu_${runs[0]?.serial}`,
    ...(run.cause && { runCallId: `toolu_${run.serial}` }),
    description: name,
    prompt: "Go on.",
    isBackground: run.isBackground,
    startedAt: 0,
    ...(parent?.parent && { under: { parentId: parent.id, depth } }),
  }
}

const speakerOf = (agent: Agent): Task | null => (agent.parent === null ? null : taskOf(agent))

/** A foreground grandchild sends task lines alone. */
const isForwarded = (agent: Agent): boolean => agent.depth < 2 || agent.run.isBackground

class ClaudeVoice implements Voice {
  readonly #stage: Stage
  #sessionId = ""
  readonly #closedAtResume = new Set<number>()

  constructor(stage: Stage) {
    this.#stage = stage
  }

  greet(root: Agent): Array<Frame> {
    this.#sessionId = root.id
    const request = { subtype: "initialize", perTaskStopAffordance: true }
    return [
      { value: { type: "control_request", request_id: "hello", request }, news: [], isOutbound: true },
      { value: this.#system("session_state_changed", { state: "idle" }), news: [] },
    ]
  }

  /** `--resume` closes the top-level background children, and names no run. */
  reconnected(isNewProcess: boolean): void {
    for (const agent of isNewProcess ? this.#stage.world.agents : []) {
      if (agent.depth !== 1 || !agent.run.isKilled || !agent.run.isBackground) continue
      if (this.#closedAtResume.has(agent.run.serial)) continue
      this.#closedAtResume.add(agent.run.serial)
      const fields = { task_id: agent.id, status: "stopped", reason: "unfinished_at_resume", summary: agent.name }
      this.#send(this.#system("task_notification", fields), about(agent, { report: true, needsWhole: true }))
    }
  }

  began(agent: Agent): void {
    const { parent, run } = agent
    if (parent === null) return this.#send(Frames.init(this.#stamp()), about(agent))
    const task = taskOf(agent)
    const isSpawn = run.number === 1
    const call = isSpawn ? Frames.agentCall(task) : { id: `toolu_${run.serial}`, name: "SendMessage", input: {} }
    const spawning = isSpawn ? [{ agent, run: null, spawnCall: call.id }] : []
    if (run.cause !== null) this.#callTool(parent, run.cause, call, ...spawning)
    if (run.isBackground) this.#list(agent)
    this.#keyed(agent, Frames.taskStarted(task, this.#stamp()), { began: true, parent: "surely" })
    if (!run.isBackground) return this.#hear(agent, Frames.text(task.prompt), undefined, registers(agent, "perhaps"))
    if (run.cause === null) return
    const result = Frames.toolResult(call.id, "Started.")
    if (isSpawn) this.#hear(parent, result, Frames.agentLaunched(task), registers(agent))
    else this.#hear(parent, result, Frames.agentResumed(task))
  }

  usedTool(agent: Agent, call: Call): void {
    this.#callTool(agent, call, shellCall(call))
    this.#hear(agent, Frames.toolResult(shellCall(call).id, "a b"))
  }

  retried(agent: Agent, call: Call): void {
    if (agent.depth !== 1 || agent.run.isBackground) return
    this.#send(Frames.retry(taskOf(agent), 1, this.#stamp()), about(agent, { shows: call }))
    this.#send(Frames.retry(taskOf(agent), null, this.#stamp()), about(agent))
  }

  asked(agent: Agent, call: Call): void {
    this.#callTool(agent, call, shellCall(call))
    const request = Frames.permissionRequest(speakerOf(agent), `ask_${call.serial}`, shellCall(call), "ls")
    this.#send(request, about(agent, { waits: true, asks: `ask_${call.serial}` }))
  }

  answered(agent: Agent, call: Call): void {
    const response = { subtype: "success", request_id: `ask_${call.serial}`, response: { behavior: "allow" } }
    const news = [about(agent, { waits: false })]
    this.#stage.send({ value: { type: "control_response", response }, news, isOutbound: true })
    this.#hear(agent, Frames.toolResult(shellCall(call).id, "a b"))
  }

  ended(agent: Agent, call: Call): void {
    const { parent, run } = agent
    const status = run.end ?? "interrupted"
    if (parent === null) return this.#endTurn(agent, call)
    const task = taskOf(agent)
    if (agent.isLingering) this.#startShell(agent)
    if (status === "completed" && run.isBackground) this.#say(agent, call, Frames.text(run.text))
    if (run.isAsking) {
      this.#send({ type: "control_cancel_request", request_id: `ask_${call.serial}` }, about(agent, { waits: false }))
    }
    const ends: Record<typeof status, TaskEnd> = {
      completed: { status: "completed", result: run.text, ...SIZES },
      failed: { status: "failed", error: run.text },
      interrupted: { status: "stopped" },
    }
    this.#keyed(agent, Frames.taskUpdated(task, ends[status], this.#stamp()), {
      hint: { cause: "status_patch", status },
    })
    this.#keyed(agent, Frames.taskNotification(task, ends[status], this.#stamp()), { report: true, text: true })
    if (run.isBackground) {
      this.#list(agent)
      if (status === "interrupted") this.#hear(agent, Frames.text(STOPPED))
      return
    }
    const returned = about(agent, { hint: { cause: "call_returned", status } })
    if (status !== "completed") {
      const error = status === "failed" ? run.text : STOPPED
      return this.#hear(parent, Frames.toolError(task.spawnCallId, error), `Error: ${error}`, returned)
    }
    const details = Frames.agentReturned(task, { ...SIZES, result: run.text, tokens: call }, this.#stage.now())
    const news = { ...returned, parent: "surely", counts: [call] } as const
    this.#hear(parent, Frames.toolResult(task.spawnCallId, run.text), details, news)
  }

  ceasedToLinger(agent: Agent): void {
    const isStopped = agent.run.lingers === "stopped"
    if (isStopped) {
      this.#list(agent)
      const value = Frames.taskUpdated(taskOf(agent), { status: "stopped" }, this.#stamp())
      this.#keyed(agent, value, { hint: { cause: "status_patch", status: "interrupted" } })
    }
    const shell = { task_id: shellOf(agent), run_id: shellOf(agent), status: isStopped ? "stopped" : "completed" }
    this.#send(this.#system("task_notification", { ...shell, summary: "Shell" }), about(agent))
  }

  /** A child's lines may follow its end. */
  gossip(child: Agent): void {
    this.#hear(child, Frames.toolResult(`toolu_${this.#stage.world.serial()}`, "late"))
  }

  /** A slow command is a task too. */
  stranger(root: Agent): void {
    const id = `b${this.#stage.world.serial()}`
    const task = { task_id: id, run_id: id, tool_use_id: `toolu_${id}` }
    this.#send(this.#system("task_started", { ...task, task_type: "local_bash", description: "ls" }), about(root))
    this.#send(this.#system("task_notification", { ...task, status: "completed", summary: "ls" }), about(root))
  }

  stopTarget(method: string, params: Params): Agent | undefined {
    return this.#stage.world.find(method === "interrupt" ? this.#sessionId : params.task_id)
  }

  reply(method: string): Reply {
    const { world } = this.#stage
    // It answers success for any id, a shell's too.
    if (method === "stop_task") return { result: {} }
    if (method !== "initialize") throw new Error(`Claude has no control request ${method}.`)
    return {
      result: { session_state: world.agents.some(({ isWorking }) => isWorking) ? "running" : "idle" },
      news: world.agents.map((agent) => about(agent, { isHistory: true })),
      afterwards: () => this.#list(),
    }
  }

  #endTurn(root: Agent, call: Call): void {
    const { end, text } = root.run
    const line = Frames.result({ text, tokens: call, startedAt: 0 }, this.#stamp())
    const reason = end === "interrupted" ? "aborted_tools" : "completed"
    this.#send({ ...line, is_error: end !== "completed", terminal_reason: reason }, about(root))
  }

  #shell(agent: Agent) {
    const id = shellOf(agent)
    return { task_id: id, run_id: id, task_type: "local_bash", description: "Shell", parent_task_id: agent.id }
  }

  #startShell(agent: Agent): void {
    this.#list(agent, true)
    const fields = { ...this.#shell(agent), owned_by_subagent: true, is_backgrounded: true }
    this.#send(this.#system("task_started", fields), about(agent))
  }

  /** The whole set. `isEarly`: the list from just before the end of `changed`. */
  #list(changed?: Agent, isEarly = false): void {
    const children = this.#stage.world.agents.filter(({ parent }) => parent !== null)
    const working = children.filter(
      (agent) => agent.run.isBackground && (agent.isWorking || (isEarly && agent === changed)),
    )
    const owners = children.filter(({ isLingering }) => isLingering)
    const waiting = owners.filter((agent) => !working.includes(agent))
    const line = Frames.backgroundTasks(working.map(taskOf), this.#stamp())
    const value = {
      ...line,
      tasks: [...line.tasks, ...owners.map((agent) => this.#shell(agent))],
      ...(waiting.length > 0 && { waiting_task_ids: waiting.map(({ id }) => id) }),
    }
    const news = working.map((agent): News => {
      // Other than after a gap, a list may run ahead of a `task_started`, for which a reader may wait.
      if (changed === undefined) return about(agent, { parent: "surely", names: true })
      return about(agent, { parent: "perhaps", began: agent === changed && agent.run.number > 1 })
    })
    for (const agent of children) {
      if (waiting.includes(agent)) news.push(about(agent, { lingers: true }))
      else if (working.includes(agent)) continue
      else if (agent.run.lingers !== null) news.push(about(agent, { lingers: false }))
      else if (agent === changed || agent.runs.some(({ lingers }) => lingers !== null)) news.push(about(agent))
    }
    this.#stage.send({ value, news })
  }

  #callTool(agent: Agent, call: Call, tool: Tool, ...more: Array<News>): void {
    this.#say(agent, call, Frames.toolUse(tool), ...more)
    if (agent.parent === null) return
    const progress = { ...SIZES, activity: "Working", toolName: tool.name }
    this.#keyed(agent, Frames.taskProgress(taskOf(agent), progress, this.#stamp()), { shows: call, isLive: true })
  }

  #say(agent: Agent, call: Call, block: object, ...more: Array<News>): void {
    if (!isForwarded(agent)) return
    const value = Frames.assistant(speakerOf(agent), { id: String(call.serial), block, tokens: call }, this.#stamp())
    this.#send(value, about(agent, { shows: call, countsInput: [call] }), ...more)
  }

  #hear(agent: Agent, block: object, details?: unknown, ...more: Array<News>): void {
    if (!isForwarded(agent)) return
    this.#send(Frames.user(speakerOf(agent), { block, details }, this.#stamp()), about(agent), ...more)
  }

  #stamp() {
    return { sessionId: this.#sessionId, uuid: `u${this.#stage.world.serial()}`, at: this.#stage.now() }
  }

  #system(subtype: string, fields: object) {
    const { uuid, at } = this.#stamp()
    return {
      type: "system",
      subtype,
      ...fields,
      uuid,
      session_id: this.#sessionId,
      written_at: new Date(at).toISOString(),
    }
  }

  #keyed(agent: Agent, value: unknown, facts: Facts): void {
    this.#stage.send({ value, news: [about(agent, { names: true, ...facts })], isMovable: true })
  }

  #send(value: unknown, ...news: Array<News>): void {
    this.#stage.send({ value, news })
  }
}

export const claudeProvider = (mode: "foreground" | "background"): Provider => ({
  adapter: claude,
  voice: (stage) => new ClaudeVoice(stage),
  // A child that gets a message after its end resumes in the background.
  isBackground: { first: mode === "background", later: true },
  rootsPerConnection: 1,
  afterLingering: "wakes",
  stopsOneTurn: true,
  pushesResponses: false,
})
