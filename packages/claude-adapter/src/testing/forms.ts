// How the root's turns and the children's runs begin and end.

import type { Actor, ScenarioForm, ScenarioWriter, Stage, ScenarioStep } from "@agent-rollcall/core/adapter"
import * as Frames from "./frames.ts"
import { Speaker } from "./speaker.ts"

const INTERRUPTED = "[Request interrupted by user for tool use]"

/** These need the model's next reply, which a thread does not get while one of its Agent calls is out. */
const NEEDS_REPLY: ReadonlySet<ScenarioStep["type"]> = new Set(["say", "retry", "complete", "fail"])

interface Run {
  readonly actor: Actor
  readonly task: Frames.Task
  readonly speaker: Speaker
  readonly parent: Speaker
}

function open(stage: Stage, isBackground: boolean): ScenarioWriter {
  const sessionId = stage.uuid()
  const stamp = (): Frames.Stamp => ({ sessionId, uuid: stage.uuid(), at: stage.now() })
  const hex = (digits: number) => stage.serial().toString(16).padStart(digits, "0")
  const runs = new Map<Actor, Run>()
  const openRuns = new Set<Run>()
  let root = new Speaker(stage, stamp, null)
  let turnStartedAt: number | undefined

  const runOf = (actor: Actor) => runs.get(actor) ?? stage.refuse(`"${actor.name}" has no run`)
  const speakerOf = (actor: Actor | null) => (actor?.parent ? runOf(actor).speaker : root)
  const blocking = (actor: Actor) => [...openRuns].filter((run) => run.actor.parent === actor && !run.task.isBackground)

  function list(): void {
    const listed = [...openRuns].filter(({ actor, task }) => task.isBackground && actor.isRegistered)
    const tasks = listed.map(({ task }) => task)
    stage.emit(Frames.backgroundTasks(tasks, stamp()))
  }

  function startTurn(): void {
    const start = stamp()
    root = new Speaker(stage, stamp, null)
    turnStartedAt = start.at
    stage.emit(Frames.init(start))
  }

  function endTurn(text: string, wokenBy?: string): void {
    root.say(text)
    stage.emit(Frames.result({ text, tokens: root.spent, startedAt: turnStartedAt ?? 0, wokenBy }, stamp()))
    turnStartedAt = undefined
    root.notices.forEach(wake)
  }

  function wake(runId: string): void {
    startTurn()
    endTurn("Noted.", runId)
  }

  function begin(actor: Actor, task: Frames.Task, call: Frames.ToolCall, launched: object): void {
    const run = { actor, task, speaker: new Speaker(stage, stamp, task), parent: speakerOf(actor.parent) }
    runs.set(actor, run)
    openRuns.add(run)
    run.parent.call(call, task.description)
    stage.announce(actor, () => {
      if (task.isBackground) list()
      stage.emit(Frames.taskStarted(task, stamp()))
      // The forwarded prompt, too, tells whose child it is.
      if (!task.isBackground) return void run.speaker.hear(Frames.text(task.prompt))
      // Inside a child, a launch's result comes with no details.
      const details = actor.depth === 1 ? launched : undefined
      run.parent.hear(Frames.toolResult(call.id, [Frames.text("The agent works in the background.")]), details)
    })
  }

  const newRun = (prompt: string) => ({ runId: `0my2im6fu-${hex(12)}`, prompt, startedAt: stage.now() })

  function spawn(actor: Actor, prompt: string): void {
    const { id, name, parent, depth } = actor
    const under = parent?.parent ? { parentId: parent.id, depth } : undefined
    const spawnCallId = `toolu_${stage.serial()}`
    const task = { id, spawnCallId, description: name, isBackground, under, ...newRun(prompt) }
    begin(actor, task, Frames.agentCall(task), Frames.agentLaunched(task))
  }

  /** SendMessage always resumes a child in the background. */
  function followUp(actor: Actor, prompt: string): void {
    const input = { to: actor.id, summary: "Follow-up", message: prompt }
    const call = { id: `toolu_${stage.serial()}`, name: "SendMessage", input }
    const task = { ...runOf(actor).task, ...newRun(prompt), runCallId: call.id, isBackground: true }
    begin(actor, task, call, Frames.agentResumed(task))
  }

  function report(run: Run, end: Frames.TaskEnd): void {
    run.speaker.stopRetrying()
    openRuns.delete(run)
    stage.emit(Frames.taskUpdated(run.task, end, stamp()), Frames.taskNotification(run.task, end, stamp()))
    if (run.task.isBackground) list()
  }

  /** A foreground child's end returns its call. A background child's is a notice to the root. */
  function tell({ actor, task, parent }: Run, block: object, details: unknown): void {
    if (!task.isBackground) return stage.announce(actor, () => parent.hear(block, details))
    if (turnStartedAt === undefined) wake(task.runId)
    else root.notices.push(task.runId)
  }

  const tellError = (run: Run, error: string) =>
    tell(run, Frames.toolError(run.task.spawnCallId, error), `Error: ${error}`)

  function complete(run: Run, result: string): void {
    const end = { status: "completed", result, ...run.speaker.say(result) } as const
    report(run, end)
    const block = Frames.toolResult(run.task.spawnCallId, [Frames.text(result)])
    tell(run, block, Frames.agentReturned(run.task, end, stage.now()))
  }

  /** Foreground descendants die with a child, and are reported after it. */
  function interrupt(target: Run): void {
    const stopped = [target]
    for (const run of stopped) {
      report(run, { status: "stopped" })
      stage.alsoEnds(run.actor)
      stopped.push(...blocking(run.actor))
    }
    for (const run of stopped.reverse()) tellError(run, INTERRUPTED)
  }

  function write(actor: Actor, step: ScenarioStep): void {
    const [awaited] = NEEDS_REPLY.has(step.type) ? blocking(actor) : []
    if (awaited) stage.refuse(`"${actor.name}" is blocked until its foreground child "${awaited.actor.name}" ends`)
    switch (step.type) {
      case "start":
        return startTurn()
      case "spawn":
        return spawn(actor, step.prompt)
      case "followUp":
        return followUp(actor, step.prompt)
      case "say":
        return void speakerOf(actor).say(step.text)
      case "tool":
        return speakerOf(actor).tool(step.command, step.output)
      case "ask":
        return speakerOf(actor).ask(step.command)
      case "answer":
        return speakerOf(actor).answer(step.isAllowed, step.output)
      case "spend":
        return speakerOf(actor).spend(step.tokens)
      case "retry":
        return speakerOf(actor).retry()
      case "complete":
        return actor.parent === null ? endTurn(step.result) : complete(runOf(actor), step.result)
      case "fail":
        report(runOf(actor), { status: "failed", error: step.error })
        return tellError(runOf(actor), step.error)
      case "interrupt":
        return interrupt(runOf(actor))
    }
  }

  return { newId: (kind) => (kind === "root" ? sessionId : `a${hex(16)}`), write }
}

/**
 * Writes a scenario with foreground children: a parent is blocked until its child ends. Interrupting a parent stops its
 * children. A child's text and a grandchild's messages are not sent, nor is the spend on them. A follow-up runs in the
 * background. Costs are zero.
 */
export const claudeForeground: ScenarioForm = { name: "Claude foreground", open: (stage) => open(stage, false) }
/**
 * Writes a scenario with background children: a parent works on, and is told of their ends. A child's end wakes the
 * root for one short turn, unless a tool result of the root comes first. Retries are not sent, and costs are zero.
 */
export const claudeBackground: ScenarioForm = { name: "Claude background", open: (stage) => open(stage, true) }
