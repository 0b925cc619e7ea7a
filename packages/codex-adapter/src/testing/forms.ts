// What a parent's thread says of its children, in each multi-agent version.

import type { Actor, ScenarioForm, ScenarioWriter, Stage, ScenarioStep } from "@agent-rollcall/core/adapter"
import * as Frames from "./frames.ts"
import { ThreadWriter } from "./thread.ts"

interface Pair {
  readonly stage: Stage
  readonly actor: Actor
  readonly child: ThreadWriter
  readonly parent: ThreadWriter
}

interface Version {
  readonly model: string
  spawn(pair: Pair, prompt: string): void
  followUp(pair: Pair, prompt: string): void
  completed?(pair: Pair): void
}

const V1: Version = {
  model: "gpt-5.5",
  spawn({ stage, actor, child, parent }, prompt) {
    const { turn } = parent
    const call = { id: `call_${stage.serial()}`, tool: "spawnAgent", senderThreadId: turn.threadId, prompt } as const
    const at = parent.open(Frames.collabAgentToolCall({ ...call, status: "inProgress", model: "" }))
    child.status("idle")
    const spawned = { receiverThreadIds: [actor.id], model: V1.model, agentsStates: { [actor.id]: child.state } }
    const item = Frames.collabAgentToolCall({ ...call, ...spawned, status: "completed" })
    stage.announce(actor, () => parent.close(item, at, turn))
    child.begin(prompt, turn.rootTurnId)
  },
  followUp({ stage, actor, child, parent }, prompt) {
    const call = {
      id: `call_${stage.serial()}`,
      tool: "sendInput",
      senderThreadId: parent.turn.threadId,
      receiverThreadIds: [actor.id],
      prompt,
    } as const
    const at = parent.open(Frames.collabAgentToolCall({ ...call, status: "inProgress" }))
    // Codex gives the state of the turn before, even where the new one starts well.
    const status = child.state.status === "errored" ? "failed" : "completed"
    parent.close(Frames.collabAgentToolCall({ ...call, status, agentsStates: { [actor.id]: child.state } }), at)
    child.begin(prompt, parent.turn.rootTurnId)
  },
}

function pathOf(actor: Actor): string {
  let path = ""
  for (let at: Actor | null = actor; at !== null; at = at.parent) path = `/${at.name}${path}`
  return path
}

function activity({ stage, actor, parent }: Pair, kind: Frames.Activity["kind"], model?: string): void {
  const { turn } = parent
  const id = `call_${stage.serial()}`
  const item = Frames.subAgentActivity({ id, kind, agentThreadId: actor.id, agentPath: pathOf(actor), model })
  stage.announce(actor, () => {
    const at = stage.now()
    stage.emit(Frames.itemStarted(turn, item, at), Frames.itemCompleted(turn, item, at))
  })
}

const V2: Version = {
  model: "gpt-6.3-astra",
  spawn(pair) {
    if (pair.actor.name.includes("/")) pair.stage.refuse('a name is one part of a path, and cannot hold "/"')
    pair.child.status("idle")
    activity(pair, "started", V2.model)
    pair.child.begin(undefined, pair.parent.turn.rootTurnId)
  },
  followUp(pair) {
    activity(pair, "interacted")
    pair.child.begin(undefined, pair.parent.turn.rootTurnId)
  },
  completed: (pair) => activity(pair, "completed"),
}

function open(stage: Stage, version: Version): ScenarioWriter {
  const threads = new Map<Actor, ThreadWriter>()
  let requests = 0

  function threadOf(actor: Actor): ThreadWriter {
    const thread = threads.get(actor) ?? new ThreadWriter(stage, actor.id)
    threads.set(actor, thread)
    return thread
  }

  function write(actor: Actor, step: ScenarioStep): void {
    if (threads.size === 0) stage.emit(Frames.threadStarted({ id: actor.id, model: version.model }, stage.now()))
    const thread = threadOf(actor)
    const pair = { stage, actor, child: thread, parent: threadOf(actor.parent ?? actor) }
    switch (step.type) {
      case "start":
        return thread.begin(step.prompt)
      case "spawn":
      case "followUp":
        version[step.type](pair, step.prompt)
        return pair.parent.reportSpend()
      case "say":
        return void thread.say(step.text, "commentary")
      case "tool":
        return thread.tool(step.command, step.output)
      case "ask":
        return thread.ask(step.command, requests++)
      case "answer":
        return thread.answer(step.isAllowed, step.output)
      case "spend":
        return thread.spend(step.tokens)
      case "retry":
        return thread.retry()
      case "complete":
        thread.complete(step.result)
        return actor.parent === null ? undefined : version.completed?.(pair)
      case "fail":
        return thread.fail(step.error)
      case "interrupt":
        return thread.interrupt()
    }
  }

  return { newId: () => stage.uuid(), write }
}

/**
 * Writes a scenario in Codex's multi-agent version 1, where a `spawnAgent` call names a child. Children have prompts
 * and no names.
 */
export const codexV1: ScenarioForm = { name: "Codex v1", open: (stage) => open(stage, V1) }
/**
 * Writes a scenario in Codex's multi-agent version 2, where a `subAgentActivity` names a child. Children have names and
 * no prompts.
 */
export const codexV2: ScenarioForm = { name: "Codex v2", open: (stage) => open(stage, V2) }
