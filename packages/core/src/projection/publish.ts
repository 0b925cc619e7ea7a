// Turns changed threads into records and events, and wakes those who wait for a tree to settle.

import { UnknownId } from "../errors.ts"
import { billedUsdOf } from "../lifecycle/cost.ts"
import { type Identity, openingRecordOf, recordOf } from "../lifecycle/record.ts"
import { usageOf } from "../lifecycle/spend.ts"
import { keepsBusy, statusOf } from "../lifecycle/status.ts"
import { initialLife, initialSpend, lifeWith, type Thread, threadWith } from "../lifecycle/thread.ts"
import { isOpen, type Subagent, type SubagentEvent } from "../model.ts"
import { sendItem } from "./items.ts"
import { turnOf } from "./roots.ts"
import type { State } from "./state.ts"
import {
  abilitiesOf,
  holdsUpTree,
  identityOf,
  isAppOwned,
  isAtWork,
  isRoot,
  isUnsettled,
  linkForInput,
  type Node,
  type Root,
  type Shown,
  topOf,
} from "./tree.ts"

function emit(state: State, type: SubagentEvent["type"], node: Node, subagent: Subagent, time: number | null): void {
  state.tree.changed()
  const at = time ?? 0
  const event =
    type === "ended" ? { type, at, subagent, abandoned: node.thread.work.abandoned } : { type, at, subagent }
  if (state.outbox.changes.isHeard) state.outbox.changes.send({ subagent })
  state.keeper.note(node, event)
}

/** A provider that does not say which root turn started a run: it is the turn that its parent is in. */
function inheritRootTurn(node: Node, parent: Node): void {
  const { life } = node.thread
  if (life.rootTurnId !== null) return
  const rootTurnId = isRoot(parent) ? parent.thread.life.key : parent.thread.life.rootTurnId
  if (rootTurnId !== null) node.thread = threadWith(node.thread, { life: lifeWith(life, { rootTurnId }) })
}

export const countBusy = (state: State, node: Node): void =>
  setUnsettled(state, node, keepsBusy(node.thread.life, node.shown !== null), false)

/** Keeps the root's count of what has not settled. */
export function setUnsettled(state: State, node: Node, isBusy: boolean, isElsewhere: boolean): void {
  const { root } = node
  state.overview.note(node)
  const isAmbient = (isBusy || isElsewhere) && node.thread.isAmbient === true
  if (root === null || (isBusy === node.isBusy && isElsewhere === node.isElsewhere && isAmbient === node.isAmbient))
    return
  const change = Number(isBusy || isElsewhere) - Number(isUnsettled(node))
  const ambientChange = Number(isAmbient) - Number(node.isAmbient)
  node.isBusy = isBusy
  node.isElsewhere = isElsewhere
  node.isAmbient = isAmbient
  root.busyCount += change
  root.ambientCount += ambientChange
  if ((change >= 0 && ambientChange <= 0) || state.waiters.size === 0) return
  state.calmed.push(node)
  if (!isAtWork(root)) state.calmed.push(root)
}

/** Shared by all who have none. `adopt` replaces it. */
const NO_CHILDREN: Array<Node> = []

/** A `push` to an empty list makes room for 17, and most parents have one child or few. */
function adopt(parent: Shown, child: Node): void {
  if (parent.children.length === 0) parent.children = [child]
  else parent.children.push(child)
}

export function place(state: State, node: Node, parent: Node, parentsRoot: Root, id: string): Shown {
  const mount = isRoot(parent) ? parentsRoot.mount : undefined
  const root = mount?.root ?? parentsRoot
  const parentId = (mount ?? parent).shown?.record.id ?? null
  const identity: Identity = {
    id,
    parentId,
    rootId: root.id,
    provider: node.scope.provider,
    origin: isAppOwned(node) ? "app" : "provider",
    can: abilitiesOf(node),
    lastActivityAt: node.activeAt,
  }
  node.root = root
  const record = recordOf(identity, node.thread)
  noteAble(node, record)
  node.shown = {
    position: state.tree.nextPosition++,
    parent,
    top: topOf(parent),
    children: NO_CHILDREN,
    record,
    delivered: null,
    published: node.thread,
  }
  if (parent.shown === null) parentsRoot.children.push(node)
  else adopt(parent.shown, node)
  if (mount?.shown) adopt(mount.shown, node)
  // The same text, so that the frame's copy of it is not kept for every child.
  if (node.parentId === parent.id) node.parentId = parent.id
  state.tree.children.set(id, node)
  return node.shown
}

/** Rule 1: a thread that has already ended is announced, and then ended. */
export function announce(state: State, node: Node, parent: Node, root: Root, id: string, at: number | null): void {
  inheritRootTurn(node, parent)
  const shown = place(state, node, parent, root, id)
  const { record } = shown
  const identity = identityOf(node, shown)
  const hasEnded = !isOpen(record.status)
  emit(state, "started", node, hasEnded ? openingRecordOf(identity, node.thread) : record, at)
  for (const early of node.earlyItems ?? []) sendItem(state, node, record, early)
  node.earlyItems = null
  if (hasEnded) emit(state, "ended", node, record, at)
  countBusy(state, node)
  callBack(state, node.home?.onRevealed, node)
  state.outbox.moved.send(node)
}

/** Only a thread's own connection hears of it, so that it costs the others nothing. */
function callBack(state: State, duty: ((node: Node) => void) | null | undefined, node: Node): void {
  if (duty) state.outbox.enqueue(() => duty(node))
}

/** What a listener to turns is told of when it changes. */
function turnDigest(thread: Thread): string {
  const { spend, life } = thread
  const { inputTokens, outputTokens, complete } = usageOf(spend, life)
  const spent = `${inputTokens} ${outputTokens} ${complete} ${billedUsdOf(thread)}`
  return `${life.run} ${life.key} ${statusOf(thread)} ${life.end?.cause} ${thread.willWake} ${spent}`
}

function publishTurn(state: State, node: Node, root: Root): void {
  const { toldTurn, thread } = node
  // To learn a root's title or folder is no news of a turn.
  if (
    toldTurn === null &&
    thread.life === initialLife &&
    thread.spend === initialSpend &&
    !thread.willWake &&
    !billedUsdOf(thread)
  )
    return
  node.toldTurn = thread
  if (!state.outbox.turns.isHeard) return
  if (toldTurn !== null && turnDigest(toldTurn) === turnDigest(thread)) return
  const turn = turnOf(node, root)
  state.keeper.tell(node, () => state.outbox.turns.send(turn))
}

/** A child that only streams makes an event now and then, and not for each delta. */
export const isActivityDue = ({ limits }: State, { activeAt }: Node, { lastActivityAt }: Subagent): boolean =>
  activeAt !== null && activeAt - (lastActivityAt ?? -Infinity) >= limits.activityMs

/** Its connection remembers it, so that the record can be put right when that ends. */
export function noteAble(node: Node, { can }: Subagent): void {
  const link = can.send ? linkForInput(node) : node.home
  if (link === null) return
  if (can.stop || can.send) (link.able ??= new Set()).add(node)
  else link.able?.delete(node)
}

/** For threads whose connection has begun or ended, which changes what can be asked of them. */
export function refreshAbilities(state: State, nodes: Iterable<Node>): void {
  for (const node of nodes) {
    state.overview.note(node)
    const { shown } = node
    // One whose thread has changed is published anyway.
    const isAtRest = shown?.published === node.thread && state.tree.children.get(shown.record.id) === node
    if (isAtRest && !node.isElsewhere && shown.record.can !== abilitiesOf(node)) state.touched.push(node)
  }
}

const isOutdated = (state: State, node: Node, { published, record }: Shown): boolean =>
  published !== node.thread || record.can !== abilitiesOf(node) || isActivityDue(state, node, record)

function publishChange(state: State, node: Node, shown: Shown, at: number | null): void {
  const before = shown.record
  const isNewRun = node.thread.life.run > before.run && node.thread.life.key !== shown.published.life.key
  if (node.thread.life.run > before.run) inheritRootTurn(node, shown.parent)
  shown.published = node.thread
  const identity = identityOf(node, shown)
  const record = recordOf(identity, node.thread, isActivityDue(state, node, before) ? undefined : before)
  if (record === before) return
  shown.record = record
  if (record.can !== before.can) noteAble(node, record)
  const wasOpen = isOpen(before.status)
  if (isOpen(record.status)) return emit(state, wasOpen ? "updated" : "started", node, record, at)
  if (!wasOpen && isNewRun) emit(state, "started", node, openingRecordOf(identity, node.thread), at)
  emit(state, wasOpen || isNewRun ? "ended" : "updated", node, record, at)
}

/** Ends a batch of changes: each changed child makes its event. No listener is called yet. */
export function commit(state: State, at: number | null): void {
  if (state.touched.length === 0) return
  for (const node of state.touched) {
    countBusy(state, node)
    if (node.shown !== null && isOutdated(state, node, node.shown)) publishChange(state, node, node.shown, at)
    if (node.root === null) continue
    state.keeper.note(node)
    if (node.shown === null) {
      publishTurn(state, node, node.root)
      callBack(state, node.home?.onRootMoved, node)
    }
    state.outbox.moved.send(node)
  }
  // Setting the length to 0 would free the array's room, for the next frame to allocate again.
  while (state.touched.length > 0) state.touched.pop()
}

/** Ends the work on a frame, a timer or a call of the app. Only now may a listener run, and call back in. */
export function publish(state: State, at: number | null): void {
  commit(state, at)
  state.overview.publish()
  if (state.calmed.length > 0) wakeWaiters(state)
  state.outbox.flush()
}

/** Waits on one busy thing at a time, so that an end elsewhere costs it nothing. */
export function settled(state: State, id: string, signal?: AbortSignal): Promise<ReadonlyArray<Subagent>> {
  const { tree, waiters } = state
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    if (!tree.has(id)) throw new UnknownId(id)
    let blockers: Array<Node | Root> = []
    let blocker: Node | Root | undefined

    function check(): void {
      do blocker = blockers.pop()
      while (blocker !== undefined && !stillBlocks(blocker))
      if (blocker === undefined) {
        blockers = tree.blockersOf(tree.currentId(id))
        blocker = blockers.pop()
      }
      if (blocker !== undefined) return void waiters.set(blocker, (waiters.get(blocker) ?? new Set()).add(check))
      signal?.removeEventListener("abort", abort)
      resolve(tree.subtree(tree.currentId(id)))
    }

    function abort(): void {
      if (blocker !== undefined) waiters.get(blocker)?.delete(check)
      reject(signal?.reason)
    }

    signal?.addEventListener("abort", abort, { once: true })
    check()
  })
}

const stillBlocks = (blocker: Node | Root): boolean =>
  "busyCount" in blocker ? isAtWork(blocker) : holdsUpTree(blocker)

/** Runs before any listener, since one may forget the tree that a waiter is to be given. */
function wakeWaiters({ calmed, waiters }: State): void {
  for (const blocker of calmed.splice(0)) {
    const checks = waiters.get(blocker) ?? []
    waiters.delete(blocker)
    for (const check of checks) check()
  }
}
