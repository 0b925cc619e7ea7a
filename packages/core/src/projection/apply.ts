// Feeds signals, ticks and ends to the reducer, and keeps each link's account of its threads. It decides no status.

import type { StopVerdict } from "../api.ts"
import { withDollars } from "../lifecycle/cost.ts"
import { type Input, isOwnNote, reduce, runNamedIn } from "../lifecycle/reduce.ts"
import { withPastRuns } from "../lifecycle/runs.ts"
import {
  dueOf,
  isMereProgress,
  isSpared,
  needsConnection,
  type Reason,
  silentSince,
  untoldOf,
} from "../lifecycle/status.ts"
import { hasOpenTasks } from "../lifecycle/tasks.ts"
import { type Thread, withExtras } from "../lifecycle/thread.ts"
import type { OutputSignal, Signal } from "../signal.ts"
import { publishDelta, publishItem } from "./items.ts"
import { declareRoot, findOrAddNode, leaveWaitlist, NOBODY, recall, register, trimWaitlist } from "./membership.ts"
import { commit, isActivityDue, refreshAbilities } from "./publish.ts"
import { releaseIfUnused, type State, trace } from "./state.ts"
import { asListed, type CutOff, isRoot, leaveLink, type Node, type Source, type TreeLink } from "./tree.ts"

export function account(state: State, node: Node, link: TreeLink): void {
  if (node.link !== link) leaveLink(node)
  const { life } = node.thread
  node.link = needsConnection(life) || hasOpenTasks(node.thread) ? link : null
  node.home = link
  if (node.link !== null) link.unsettled.add(node)
  else link.unsettled.delete(node)
  const due = dueOf(node.thread, state.limits)
  if (due === null) return void link.inGrace.delete(node)
  link.inGrace.add(node)
  link.nextDue = Math.min(link.nextDue, due)
}

/** What follows from the reducer's step: the runs that are over, and the dollars. A root keeps only its latest turn. */
function withBooks(state: State, node: Node, before: Thread, after: Thread, input: Input, source: Source): Thread {
  const { type } = input
  const key = runNamedIn(input)?.key
  const isOfRuns =
    after.life.run !== before.life.run ||
    after.life.end !== before.life.end ||
    (key !== undefined && key !== after.life.key)
  const thread = isOfRuns && !isRoot(node) ? withPastRuns(before, after, input, source, state.limits) : after
  const mayCost =
    type === "cost" || type === "call" || type === "total" || type === "tally" || after.details !== before.details
  return mayCost ? withDollars(before, thread, input, source.at, state.prices) : thread
}

/** Whether the thread itself has just shown that it is at work. */
function isActivity(input: Input, reason: Reason): boolean {
  if (reason === "repeat" || reason === "stale" || reason === "stray" || reason === "already_ended") return false
  const { type } = input
  if (type === "output") return input.item !== undefined || !input.passive
  return type === "run" || type === "active" || type === "wait" || type === "unwait" || type === "report"
}

/** Gives whether a child's record is now too far behind. A root has no record to store, so its thread keeps the time. */
function noteActivity(state: State, node: Node, before: Thread, at: number | null): boolean {
  state.onHeard?.(node)
  if (at === null) return false
  if (isRoot(node)) {
    const { thread } = node
    const since = at - (thread.extras?.activeAt ?? -Infinity)
    const isDue = since >= state.limits.activityMs || (since > 0 && thread.life.phase !== before.life.phase)
    if (isDue) node.thread = withExtras(thread, { activeAt: at })
    return false
  }
  if (node.activeAt !== null && at <= node.activeAt) return false
  node.activeAt = at
  return node.shown !== null && isActivityDue(state, node, node.shown.record)
}

/** To hear of a root's title or cost is no sign of a turn that the connection's end would cut off. */
const isAside = (node: Node, input: Input): boolean =>
  isOwnNote(input) || (isRoot(node) && (input.type === "describe" || input.type === "cost" || input.type === "task"))

/** Most frames are deltas of a thread at work, which change nothing but the time of its last activity. */
function isQuiet(node: Node, link: TreeLink, signal: OutputSignal, { at, mark }: Source): boolean {
  const { life, extras } = node.thread
  if (node.link !== link || node.isElsewhere || mark !== undefined) return false
  if (extras?.untold !== undefined) return false
  return isMereProgress(life, signal) && (at === null || (life.startedAt !== null && life.startedAt <= at))
}

/** Gives false for an input that a store has taken before. */
export function step(state: State, link: TreeLink, node: Node, input: Input, source: Source): boolean {
  const { type } = input
  const before = node.thread
  const admitted = state.keeper.admit(node, link, input, source)
  if (admitted === null) return false
  if (admitted === before && type === "output" && isQuiet(node, link, input, source)) {
    const isDue = !input.passive && noteActivity(state, node, before, source.at)
    if (isDue || node.thread !== before) state.touched.push(node)
    trace(state, node, "output", "progress", source.line)
    return true
  }
  const { thread: reduced, reason, item } = reduce(admitted, input, source, state.limits)
  node.thread = withBooks(state, node, admitted, reduced, input, source)
  const isActive = isActivity(input, reason)
  const isUntold = untoldOf(node.thread) !== undefined
  if (isActive && isUntold) node.thread = silentSince(node.thread, source.now)
  const isDue = isActive && noteActivity(state, node, admitted, source.at)
  const { thread } = node
  // Any word of a thread that another host kept open makes it this host's.
  if (thread !== before || isDue || source.mark || (node.isElsewhere && type !== "describe")) state.touched.push(node)
  // A connection that only reads about a thread does not take it from the one that runs it.
  const owner = type === "describe" ? (node.link ?? (node.home?.isAttached ? node.home : link)) : link
  const hasMoved = isUntold || thread.life !== before.life || thread.extras?.tasks !== before.extras?.tasks
  if (hasMoved || (node.link !== owner && !isAside(node, input))) account(state, node, owner)
  if (item !== undefined) publishItem(state, node, item, input, source.at)
  if (type === "delta") publishDelta(state, node, input, source.at)
  const isIdleTick = type === "tick" && (thread.life.grace !== null || isUntold)
  if (type !== "register" && type !== "delta" && !isIdleTick) trace(state, node, type, reason, source.line)
  return true
}

export function applyInput(state: State, link: TreeLink, node: Node, input: Input, source: Source): void {
  if (!step(state, link, node, input, source)) return
  if (input.type === "register") register(state, node, input.parentId, source)
}

function noteTimer(link: TreeLink, root: Node, isSet: boolean): void {
  if (isSet) (link.timed ??= new Set()).add(root)
  else link.timed?.delete(root)
}

/** A timer ends with the process that holds it. */
export function endTimers(state: State, link: TreeLink, source: Source): void {
  for (const root of link.timed ?? []) {
    if (root.home === link) step(state, link, root, { type: "wake", id: root.id, by: null }, source)
  }
}

/** The children of a root that is resumed can be given input again. */
export function moveHome(state: State, root: Node, link: TreeLink): void {
  const isResumed = root.home !== link && isRoot(root) && link.control?.send !== undefined
  root.home = link
  if (isResumed && root.root !== null) refreshAbilities(state, state.tree.nodesUnder(root.root.id))
}

/** `rootId` is the app's own name for the roots of this connection. Gives the last signal's thread. */
export function applySignals(
  state: State,
  link: TreeLink,
  signals: ReadonlyArray<Signal>,
  source: Source,
  rootId: string | undefined,
): Node | undefined {
  let node: Node | undefined
  for (const signal of signals) {
    node = findOrAddNode(state, link, signal.id)
    const { type } = signal
    if (type === "root") {
      if (!node.home?.isAttached) moveHome(state, node, link)
      declareRoot(state, node, rootId, false, source)
      continue
    }
    if (type !== "describe") node.isRestored = false
    if (type === "wake") noteTimer(link, node, signal.by === "timer")
    const returning = link.scope.hasForgottenRoot ? recall(state, link, node, signal, source) : NOBODY
    applyInput(state, link, node, signal, source)
    for (const { child, registration } of returning) applyInput(state, link, child, registration, source)
  }
  trimWaitlist(state, link.waitlist, source.line)
  return node
}

/** Ends each grace and silence that is over by `now`. */
export function tick(state: State, link: TreeLink, now: number): void {
  if (now < link.nextDue) return
  link.nextDue = Infinity
  const source = { wire: null, at: null, now, line: null }
  for (const node of asListed(link.inGrace)) {
    const due = dueOf(node.thread, state.limits) ?? now
    if (now < due) {
      link.nextDue = Math.min(link.nextDue, due)
      continue
    }
    step(state, link, node, { type: "tick", now }, source)
    account(state, node, link)
  }
  commit(state, now)
}

/** Children that end together do so as they are listed, an order that a snapshot keeps. */
export function cutOff(state: State, link: TreeLink, nodes: Iterable<Node>, { cause, detail, at, mark }: CutOff): void {
  const source = { wire: link.latestWire, at, now: at, line: null, mark }
  for (const node of asListed([...nodes, ...state.keeper.cutTooEarly(link, mark)])) {
    const onlyTasks = isSpared(node.thread, isRoot(node), cause)
    if (!onlyTasks || hasOpenTasks(node.thread))
      step(state, link, node, { type: "end", cause, detail, onlyTasks }, source)
    if (onlyTasks) leaveLink(node)
  }
}

/** The one way in which a Stop changes a thread, so that a recording can do the same. */
export function applyVerdict(
  state: State,
  link: TreeLink,
  node: Node,
  { status, detail, by, taskId }: Omit<StopVerdict, "threadId">,
  { at, line, mark }: Pick<Source, "at" | "line" | "mark">,
): void {
  link.onVerdict?.({ threadId: node.id, status, detail, ...(by === "guard" && { by }), ...(taskId && { taskId }) })
  if (taskId !== undefined) {
    step(
      state,
      link,
      node,
      { type: "stop_task", taskId, isAsked: status === "asked", by: by ?? "app" },
      { wire: null, at, now: at, line, mark },
    )
  } else if (status === "unconfirmed") {
    const end = { type: "end", cause: "stop_unconfirmed", detail: detail ?? null } as const
    step(state, link, node, end, { wire: link.latestWire, at, now: at, line, mark })
  } else {
    const asked = { type: "stop", isAsked: status === "asked", by } as const
    step(state, link, node, asked, { wire: null, at: null, now: null, line, mark })
  }
}

export function dropLink(state: State, link: TreeLink): void {
  state.links.delete(link)
  link.scope.links.delete(link)
  state.keeper.leave(link)
  link.isAttached = false
  link.control = link.setAlarm = link.onVerdict = link.onRevealed = link.onRootMoved = null
  link.memory.clear()
  refreshAbilities(state, link.able ?? [])
  link.able?.clear()
  leaveWaitlist(state, link)
  releaseIfUnused(state, link.scope)
}
