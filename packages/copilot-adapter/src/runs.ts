// Where a run begins and ends. Copilot announces neither for a follow-up, so both are read from its model calls.

import { type Outcome, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { isRoot, keyOf, note, type Run, runAt, type Scene, type Thread, threadOf } from "./memory.ts"
import type { Prompt, Step } from "./wire.ts"

interface Entered {
  /** Undefined for an event that is of no present run. */
  readonly run: Run | undefined
  readonly signals: Array<Signal>
}

function continues(run: Run, { at }: Scene, interactionId: string | undefined, isSteering: boolean): boolean {
  const isOver = run.endedAt !== undefined && at > run.endedAt
  return !isOver && (isSteering || interactionId === undefined || interactionId === run.interactionId)
}

/** A turn that Copilot begins by itself bears the `interactionId` of an earlier one, so its event's id is its key. */
function enter(scene: Scene, { interactionId: given, delivery }: Partial<Prompt>, isPrompt: boolean): Entered {
  const { id, at, eventId } = scene
  const { run: before, firstKey, goneAt = Infinity, rootTurnId } = threadOf(scene, id)
  const interactionId = textOf(given)
  if (at < (before?.since ?? at) || at > goneAt) return { run: undefined, signals: [] }
  if (before !== undefined && continues(before, scene, interactionId, delivery === "steering")) {
    const run = { ...before, interactionId: interactionId ?? before.interactionId }
    if (run.interactionId !== before.interactionId) note(scene, id, { run })
    return { run, signals: [] }
  }
  const isReused = before !== undefined && (interactionId === before.interactionId || (isRoot(scene) && !isPrompt))
  const key = isReused || interactionId === undefined ? eventId : interactionId
  const run = { key, interactionId, since: at }
  note(scene, id, { run, firstKey: firstKey ?? key, fault: undefined, rootTurnId: undefined })
  const begun: Signal = { type: "run", id, run: { key, sorts: false }, rootTurnId }
  // A prompt that was queued follows an answer at once.
  const wasAnswered = before?.isAnswered && before.endedAt === undefined
  return {
    run,
    signals: wasAnswered ? [{ type: "report", id, run: keyOf(before), status: "completed" }, begun] : [begun],
  }
}

export function readPrompt(prompt: Prompt, scene: Scene): Array<Signal> {
  const { id } = scene
  const { run, signals } = enter(scene, prompt, true)
  if (run !== undefined && !isRoot(scene)) note(scene, id, { isWrittenTo: false })
  const item = { kind: "text", id: prompt.messageId || scene.eventId, role: "user", text: prompt.content } as const
  return [
    ...signals,
    { type: "describe", id, prompt: textOf(prompt.content) },
    { type: "output", id, run: keyOf(run), item, passive: run === undefined },
  ]
}

export function readStepStart(step: Step, scene: Scene): Array<Signal> {
  const { id, at } = scene
  const { run, signals } = enter(scene, step, false)
  if (run === undefined) return []
  const turnId = step.turnId ?? ""
  if (run.step === undefined || (turnId !== run.step.turnId && at >= run.step.since)) {
    const { steps = 0 } = threadOf(scene, id)
    note(scene, id, {
      run: { ...run, step: { turnId, since: at }, isAnswered: false },
      steps: steps + 1,
      fault: undefined,
    })
  }
  return [...signals, { type: "output", id, run: keyOf(run) }]
}

/** The message of this model call asked for no tool. */
export function noteAnswer(scene: Scene, run: Run, turnId: string): void {
  const { step = { turnId, since: scene.at } } = run
  if (turnId !== step.turnId && scene.at <= step.since) return
  note(scene, scene.id, { run: { ...run, step: { ...step, turnId }, isAnswered: true } })
}

/** What is likely to begin now: a child's run for a message that was queued, or the turn that tells its root. */
function nextAfter(scene: Scene, { isWrittenTo, isBackground, isDue }: Thread, { status }: Outcome): Array<Signal> {
  const { id, rootId } = scene
  if (scene.isSaved || status === "interrupted") return []
  const own: Array<Signal> = isDue || (isWrittenTo && status === "completed") ? [{ type: "expect", id }] : []
  if (!isBackground) return own
  note(scene, rootId, { isDue: true })
  return [...own, { type: "expect", id: rootId }]
}

export function endRun(scene: Scene, outcome: Outcome & { readonly ifOpen?: boolean }): Array<Signal> {
  const { id, at } = scene
  const thread = threadOf(scene, id)
  const run = runAt(scene)
  if (run === undefined && thread.run !== undefined) return []
  const report: Signal = { type: "report", id, run: keyOf(run), ...outcome }
  if (run === undefined || run.endedAt !== undefined) return [report]
  note(scene, id, { run: { ...run, endedAt: at } })
  return [report, ...nextAfter(scene, thread, outcome)]
}

/** An answer is all that shows the end of a follow-up, or of a root's saved turn. Any other run has an event for it. */
export function readStepEnd({ turnId }: Step, scene: Scene): Array<Signal> {
  const run = runAt(scene)
  if (!run?.isAnswered || run.step?.turnId !== (turnId ?? "")) return []
  const isLastWord = isRoot(scene) ? scene.isSaved : run.key !== threadOf(scene, scene.id).firstKey
  return isLastWord
    ? endRun(scene, { status: "completed" })
    : [{ type: "hint", id: scene.id, run: keyOf(run), source: "idle", status: "completed" }]
}

/** Of a child's runs, only the first completes with an event. */
export function readFirstEnd(scene: Scene): Array<Signal> {
  const { run, firstKey } = threadOf(scene, scene.id)
  return firstKey === undefined || firstKey === run?.key
    ? endRun(scene, { status: "completed" })
    : [{ type: "report", id: scene.id, run: keyOf({ key: firstKey }), status: "completed" }]
}

/** Live, a root's turn winds down after this, and the next prompt should wait for that. */
export function readAbort(scene: Scene): Array<Signal> {
  if (!isRoot(scene) || scene.isSaved) return endRun(scene, { status: "interrupted" })
  const run = keyOf(runAt(scene))
  return run ? [{ type: "hint", id: scene.id, run, source: "status_patch", status: "interrupted" }] : []
}

export function readFault(error: string | undefined, scene: Scene): Array<Signal> {
  const { id, at } = scene
  const { run } = threadOf(scene, id)
  if (at < (run?.step?.since ?? run?.since ?? at)) return []
  if (isRoot(scene)) note(scene, id, { fault: { error, at } })
  if (run === undefined || run.endedAt !== undefined) return []
  return [{ type: "hint", id, run: keyOf(run), source: "system_error", status: "failed", error }]
}

/** The end of a root's turn. One that could not begin, as for want of a login, shows only its error and this. */
export function readRest(isAborted: boolean, scene: Scene): Array<Signal> {
  if (!isRoot(scene)) return []
  const { id, at } = scene
  const { run, fault } = threadOf(scene, id)
  const hasFailed = fault !== undefined && fault.at <= at && !isAborted
  if (hasFailed) note(scene, id, { fault: undefined })
  if (run !== undefined && run.endedAt === undefined) {
    const outcome = isAborted ? "interrupted" : "completed"
    return endRun(scene, hasFailed ? { status: "failed", error: fault.error } : { status: outcome })
  }
  return hasFailed ? [{ type: "report", id, status: "failed", error: fault.error, ifOpen: true }] : []
}

/** A notification wakes a root that is at rest. After `session.idle`, none is on its way. */
export function readWaking(isWoken: boolean, scene: Scene): Array<Signal> {
  const { id } = scene
  if (scene.isSaved) return []
  const { isDue } = threadOf(scene, id)
  if (isDue) note(scene, id, { isDue: false })
  if (isWoken) return [{ type: "expect", id }]
  return isDue ? [{ type: "linger", id, waiting: false }] : []
}
