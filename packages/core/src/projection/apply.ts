// Feeds signals, ticks and ends to the reducer, and keeps each link's account of its threads. It decides no status.

import type { StopVerdict } from "../api.ts"
import { type Input, reduce } from "../lifecycle/reduce.ts"
import { dueOf, isSpared, needsConnection } from "../lifecycle/status.ts"
import type { Signal } from "../signal.ts"
import { declareRoot, findOrAddNode, leaveWaitlist, NOBODY, recall, register, trimWaitlist } from "./membership.ts"
import { commit, publishItem } from "./publish.ts"
import { releaseIfUnused, type State, trace } from "./state.ts"
import { asListed, type CutOff, isRoot, leaveLink, type Node, type Source, type TreeLink } from "./tree.ts"

export function account(state: State, node: Node, link: TreeLink): void {
  if (node.link !== link) leaveLink(node)
  const { life } = node.thread
  const { grace } = life
  node.link = needsConnection(life) ? link : null
  node.home = link
  if (node.link !== null) link.unsettled.add(node)
  else link.unsettled.delete(node)
  if (grace === null) return void link.inGrace.delete(node)
  link.inGrace.add(node)
  link.nextDue = Math.min(link.nextDue, dueOf(grace, state.limits.graceMs))
}

/** Gives false for an input that a store has taken before. */
export function step(state: State, link: TreeLink, node: Node, input: Input, source: Source): boolean {
  const before = node.thread
  const admitted = state.keeper.admit(node, link, input, source)
  if (admitted === null) return false
  const { thread, reason, item } = reduce(admitted, input, source, state.limits)
  node.thread = thread
  // Any word of a thread that another host kept open makes it this host's.
  if (thread !== before || source.mark || (node.isElsewhere && input.type !== "describe")) state.touched.push(node)
  // A connection that only reads about a thread does not take it from the one that runs it.
  const owner = input.type === "describe" ? (node.link ?? (node.home?.isAttached ? node.home : link)) : link
  if (thread.life !== before.life || (node.link !== owner && !("lacks" in input))) account(state, node, owner)
  if (item !== undefined) publishItem(state, node, item, source.at)
  const isIdleTick = input.type === "tick" && thread.life.grace !== null
  if (input.type !== "register" && !isIdleTick) trace(state, node, input.type, reason, source.line)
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
    if (signal.type === "root") {
      if (!node.home?.isAttached) node.home = link
      declareRoot(state, node, rootId, false, source)
      continue
    }
    if (signal.type !== "describe") node.isRestored = false
    if (signal.type === "wake") noteTimer(link, node, signal.by === "timer")
    const returning = link.scope.hasForgottenRoot ? recall(state, link, node, signal, source) : NOBODY
    applyInput(state, link, node, signal, source)
    for (const { child, registration } of returning) applyInput(state, link, child, registration, source)
  }
  trimWaitlist(state, link.waitlist, source.line)
  return node
}

/** Ends each grace that is over by `now`. */
export function tick(state: State, link: TreeLink, now: number): void {
  if (now < link.nextDue) return
  link.nextDue = Infinity
  const source = { wire: null, at: null, now, line: null }
  for (const node of asListed(link.inGrace)) {
    const { grace } = node.thread.life
    const due = grace === null ? now : dueOf(grace, state.limits.graceMs)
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
    if (isSpared(node.thread, isRoot(node), cause)) leaveLink(node)
    else step(state, link, node, { type: "end", cause, detail }, source)
  }
}

/** The one way in which a Stop changes a thread, so that a recording can do the same. */
export function applyVerdict(
  state: State,
  link: TreeLink,
  node: Node,
  { status, detail }: Omit<StopVerdict, "threadId">,
  { at, line, mark }: Pick<Source, "at" | "line" | "mark">,
): void {
  link.onVerdict?.({ threadId: node.id, status, detail })
  if (status === "unconfirmed") {
    const end = { type: "end", cause: "stop_unconfirmed", detail: detail ?? null } as const
    step(state, link, node, end, { wire: link.latestWire, at, now: at, line, mark })
  } else {
    const asked = { type: "stop", isAsked: status === "asked" } as const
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
  leaveWaitlist(state, link)
  releaseIfUnused(state, link.scope)
}
