// The children that a dialect finds. A dialect only says how one stands; its runs, and the ends that no frame tells, are
// worked out here.

import type { EndStatus, RunKey, Signal } from "@agent-rollcall/core/adapter"
import { hidesChildren } from "./agent.ts"
import {
  adopt,
  type Context,
  isRetold,
  isRootSession,
  keyOf,
  listAt,
  type Memories,
  nextNumber,
  parentOf,
  rootOf,
  runKeyOf,
  setMember,
  type Sighting,
  take,
} from "./context.ts"
import { placeIn } from "./facts.ts"
import { flush, forgetWords, lastWords } from "./items.ts"

/** A `running` child ends with its call. The end of one in the `background` will be told, and of an `untold` one not. */
type Stage = "running" | "background" | "untold" | "ended"

const STAGES: ReadonlyArray<Stage> = ["running", "background", "untold", "ended"]

/** Undefined for a thread that no dialect has found. */
export function stageOf({ shared, id }: Context): Stage | undefined {
  const stage = shared.get(keyOf("stage", id))
  return STAGES.find((each) => each === stage)
}

const isPresumedOver = ({ shared, id }: Context): boolean => shared.get(keyOf("presumedOver", id)) !== undefined

function setStage(child: Context, stage: Stage | undefined): void {
  const { shared, local, id } = child
  if (stage === undefined) shared.delete(keyOf("stage", id))
  else shared.set(keyOf("stage", id), stage)
  setMember(local, keyOf("openUnder", parentOf(child) ?? ""), id, stage !== undefined && stage !== "ended")
}

const openChildrenOf = (parent: Context): Array<Context> =>
  listAt(parent.local, keyOf("openUnder", parent.id)).map((id) => ({ ...parent, id }))

/** Parents come first. */
function openDescendantsOf(parent: Context): Array<Context> {
  const ids = new Set([parent.id])
  for (const id of ids) for (const child of openChildrenOf({ ...parent, id })) ids.add(child.id)
  return [...ids].slice(1).map((id) => ({ ...parent, id }))
}

// ---- Ids

/** The thread that a call's id names in this tree. Models choose these ids, so another tree may have used it first. */
export function childOfCall(context: Context, callId: string): Context {
  const { shared, dialect } = context
  if (dialect?.childrenAreSessions) return { ...context, id: callId }
  const root = rootOf(context)
  const isTaken = (shared.get(keyOf("root", callId)) ?? root) !== root
  return { ...context, id: shared.get(keyOf("calledAs", root, callId)) ?? (isTaken ? `${root}:${callId}` : callId) }
}

/** The id that the agent knows. */
export function wireIdOf(child: Context): string {
  const prefix = `${rootOf(child)}:`
  return child.id.startsWith(prefix) ? child.id.slice(prefix.length) : child.id
}

/** Lets a further call stand for a child. */
export const linkCall = (callId: string, child: Context, caller: Context): void =>
  caller.shared.set(keyOf("calledAs", rootOf(caller), callId), child.id)

export const childOfHandle = (context: Context, handle: string | undefined): string | undefined =>
  handle === undefined ? undefined : context.shared.get(keyOf("handle", rootOf(context), handle))

export function noteHandle(handle: string, child: Context): void {
  child.shared.set(keyOf("handle", rootOf(child), handle), child.id)
  child.shared.set(keyOf("handleOf", child.id), handle)
}

export const handleOf = ({ shared, id }: Context): string | undefined => shared.get(keyOf("handleOf", id))

/** The children at work that have no handle yet. */
export const unnamedUnder = (root: Context): Array<Context> =>
  openDescendantsOf(root).filter((child) => handleOf(child) === undefined && !isPresumedOver(child))

export const threadOfSession = (sessionId: string, { shared, dialect }: Memories): string =>
  (dialect && shared.get(keyOf("listedAs", sessionId))) ?? sessionId

/** A session whose call is already listed as a child is that child, and tells its state from now on. */
export function sessionOfCall(sessionId: string, callId: string | undefined, parent: Context): string {
  const child = callId === undefined ? undefined : childOfCall(parent, callId)
  if (child !== undefined && stageOf(child) !== undefined) {
    parent.shared.set(keyOf("listedAs", sessionId), child.id)
    setStage(child, undefined)
  }
  return threadOfSession(sessionId, parent)
}

// ---- Runs

const runOf = (child: Context): RunKey => ({ key: runKeyOf(child) ?? "run-1", sorts: false })

function beginRun(child: Context): Array<Signal> {
  const { shared, local, id } = child
  const rootTurnId = shared.get(keyOf("rootTurn", parentOf(child) ?? ""))
  shared.set(keyOf("run", id), `run-${nextNumber(shared, keyOf("runs", id))}`)
  if (rootTurnId !== undefined) shared.set(keyOf("rootTurn", id), rootTurnId)
  shared.delete(keyOf("presumedOver", id))
  local.delete(keyOf("rest", id))
  setStage(child, "running")
  return [
    { type: "run", id, run: runOf(child), rootTurnId },
    { type: "output", id },
  ]
}

/** For a prompt or a result that no message shows. */
function said(role: "user" | "assistant", text: string | undefined, child: Context): Array<Signal> {
  if (text === undefined) return []
  const item = { kind: "text", id: `${runOf(child).key}:${role}`, role, text } as const
  return [{ type: "output", id: child.id, item, passive: true }]
}

function spendOf({ tokens, steps = 1 }: Sighting, status: EndStatus, { id }: Context): Array<Signal> {
  const incompleteReason = status === "completed" ? null : "call_abandoned"
  return tokens === undefined ? [] : [{ type: "tally", id, tokens, steps, costUsd: null, incompleteReason }]
}

function endRun(seen: Sighting, status: EndStatus, child: Context): Array<Signal> {
  const { local, id } = child
  const { result, error } = seen
  const report: Signal = { type: "report", id, run: runOf(child), status, result, error }
  if (stageOf(child) === "ended") return [...spendOf(seen, status, child), report]
  const signals = flush(child)
  const draft = lastWords(child)
  if (draft === undefined && status === "completed") {
    signals.push({ type: "unheard", id }, ...said("assistant", result, child))
  }
  setStage(child, "ended")
  local.set(keyOf("rest", id), "idle")
  const left = leftBehindBy(child, status === "interrupted")
  return [...signals, ...left, ...spendOf(seen, status, child), { ...report, draft }]
}

function registered({ name, role, prompt, model }: Sighting, child: Context, parent: Context): Array<Signal> {
  const { local, id, dialect } = child
  adopt(parent, id)
  const facts = { cwd: placeIn(undefined, child), takesStop: dialect?.stop !== undefined }
  const proposed: Sighting = JSON.parse(take(local, keyOf("proposed", id)) ?? "{}")
  const details = {
    name: name ?? proposed.name,
    role: role ?? proposed.role,
    prompt: prompt ?? proposed.prompt,
    model: model ?? proposed.model,
  }
  return [
    ...beginRun(child),
    { type: "register", id, parentId: parent.id, ...details, ...facts },
    ...(dialect?.childrenAreSessions ? [] : said("user", details.prompt, child)),
  ]
}

function resumed({ prompt }: Sighting, child: Context): Array<Signal> {
  const isOver = stageOf(child) === "ended" || isPresumedOver(child)
  // Its silence may have ended it.
  if (!isOver) return [{ type: "active", id: child.id }]
  forgetWords(child)
  return [...beginRun(child), ...said("user", prompt, child)]
}

function detach(child: Context, stage: "background" | "untold"): Array<Signal> {
  if (stageOf(child) === "ended") return []
  setStage(child, stage)
  return stage === "untold" ? [{ type: "untold", id: child.id }] : []
}

/** What a dialect has seen of a child, in any order and as often as it likes. */
export function onChild(seen: Sighting & { readonly id: string }, caller: Context): Array<Signal> {
  const { state, name, role, prompt, model, outputFile, handle } = seen
  const child = childOfCall(caller, seen.id)
  const { local, id, dialect } = child
  const isNew = stageOf(child) === undefined
  // One that has a parent and no stage is a session, which tells its own state.
  if (id === caller.id || isRootSession(child) || (isNew && parentOf(child) !== undefined)) return []
  if (state === "proposed") {
    if (isNew && (name ?? prompt)) local.set(keyOf("proposed", id), JSON.stringify({ name, role, prompt, model }))
    return []
  }
  const parent = seen.parentId === undefined ? caller : childOfCall(caller, seen.parentId)
  const signals = isNew ? registered(seen, child, parent) : seen.resumes ? resumed(seen, child) : []
  signals.push({ type: "describe", id, name, role, prompt, model, outputFile })
  if (handle !== undefined) noteHandle(handle, child)
  if (seen.hidesChildren) signals.push(hidesChildren(child))
  if (seen.hidesChildren || !dialect?.showsWords) signals.push({ type: "unheard", id })
  if (state === "running") return signals
  if (state === "background") return [...signals, ...detach(child, seen.isEndTold ? "background" : "untold")]
  return [...signals, ...endRun(seen, state, child)]
}

// ---- Ends that no frame tells. Each is a hint, which the child's own word or work overrules.

export function presumeOver(child: Context, source: "parent_interrupted" | "idle" | "lost_sight"): Array<Signal> {
  const { shared, id } = child
  shared.set(keyOf("presumedOver", id), "")
  const status = source === "parent_interrupted" ? "interrupted" : "unknown"
  return [...flush(child), { type: "hint", id, run: runOf(child), source, status }]
}

/** The open descendants that cannot outlive this thread's run. */
export function boundTo(parent: Context, isCancelled: boolean): Array<Context> {
  const { dialect } = parent
  const endsAll = isCancelled ? dialect?.cancelEndsBackground : dialect?.promptAwaitsBackground
  const descendants = openDescendantsOf(parent)
  if (endsAll && isRootSession(parent)) return descendants
  const bound = new Set([parent.id])
  return descendants.filter(
    (child) => stageOf(child) === "running" && bound.has(parentOf(child) ?? "") && bound.add(child.id),
  )
}

export const leftBehindBy = (parent: Context, isCancelled: boolean): Array<Signal> =>
  boundTo(parent, isCancelled).flatMap((child) => presumeOver(child, isCancelled ? "parent_interrupted" : "idle"))

export const untoldUnder = (root: Context): Array<Context> =>
  openDescendantsOf(root).filter((child) => stageOf(child) === "untold")

/** Between turns nothing answers a cancel, though it ends the children in the background. */
export function onCancelSent(root: Context): Array<Signal> {
  if (!root.dialect?.cancelEndsBackground || root.dialect.promptAwaitsBackground || !isRootSession(root)) return []
  return untoldUnder(root).flatMap((child) => presumeOver(child, "parent_interrupted"))
}

/** A history leaves open the calls of a process that was killed, and those of children in the background. */
export const afterLoad = (root: Context): Array<Signal> =>
  openDescendantsOf(root)
    .filter((child) => !isRetold(child))
    .flatMap((child) => presumeOver(child, "lost_sight"))
