// The store's side of the seam in `projection/keeper.ts`: each call of the core goes to its part of the ledger.

import type { Rollcall, RollcallOptions } from "../api.ts"
import { SendRefused, UnknownId } from "../errors.ts"
import { type Input, isOwnNote, reduce } from "../lifecycle/reduce.ts"
import { hasOpenTasks, withTasksCutOff } from "../lifecycle/tasks.ts"
import type { Thread } from "../lifecycle/thread.ts"
import { account, applySignals } from "../projection/apply.ts"
import type { Keeper } from "../projection/keeper.ts"
import { findNode, findOrAddNode, makeRoot } from "../projection/membership.ts"
import { State } from "../projection/state.ts"
import {
  abilities,
  isAppOwned,
  isRoot,
  type Node,
  type Root,
  type Source,
  topOf,
  type TreeLink,
} from "../projection/tree.ts"
import { rollcallOver } from "../rollcall.ts"
import type { Signal } from "../signal.ts"
import type { StoredChild } from "../transcripts/kept.ts"
import { reviveDeleted } from "./deletion.ts"
import type { Journal, JournalOptions } from "./journal.ts"
import { Ledger } from "./ledger.ts"
import { admit, cutTooEarly, isOthers, markFrame, tendedElsewhere } from "./marks.ts"
import { withShelf } from "./shelf.ts"
import { storedChildOf } from "./stored.ts"

/** For a store: a Rollcall, and the journal through which the store keeps it. */
export function createJournaled(options: RollcallOptions, store: JournalOptions): [Rollcall, Journal] {
  const state = new State(options)
  const ledger = new Ledger(state, store)
  state.seq = store.seq
  state.keeper = keeperOver(state, ledger, store)
  const rollcall = withShelf(rollcallOver(state, options), state, ledger.storedRoots)
  const send: Rollcall["send"] = (id, text) =>
    rollcall.send(id, text).catch(async (error) => {
      if (!(error instanceof UnknownId) || !(await store.childRows?.(id).catch(() => undefined))) throw error
      throw new SendRefused(`${JSON.stringify(id)} cannot be given input: it is only stored. Resume its root first.`)
    })
  return [{ ...rollcall, send }, ledger]
}

async function storedChild(
  { tree }: State,
  ledger: Ledger,
  { childRows }: JournalOptions,
  id: string,
): Promise<StoredChild | undefined> {
  const node = tree.children.get(id)
  if (node !== undefined && ledger.drafts.of(node) !== undefined) await ledger.drafts.finished()
  if (!node?.shown) return storedChildOf(id, await childRows?.(id))
  const unstored = ledger.unstoredItemsOf(node)
  // Until its first commit, its id may be that of another root's child.
  const { delivered } = node.shown
  const rows = delivered === null ? undefined : await childRows?.(delivered.id)
  const stored = rows?.line[0]?.rootId === delivered?.rootId ? storedChildOf(id, rows) : undefined
  const ref = { provider: node.scope.provider, threadId: node.id, rootThreadId: topOf(node).id }
  return { ref, thread: node.thread, items: [...(stored?.items ?? []), ...unstored] }
}

/**
 * A thread that this host takes from another has that one's tasks in its row, where recovery no longer finds them. They
 * are out of sight until this host's provider names them. A replay and a watcher read on where the other left off.
 */
function takeOver(node: Node, thread: Thread, link: TreeLink, input: Input, source: Source): Thread {
  if (isOwnNote(input) || !tendedElsewhere.delete(node) || link.isMarked || link.isWatching) return thread
  return withTasksCutOff(thread, "connection_lost", source)
}

/** Nothing can be asked of a forgotten child, and the end of its connection will no longer say so. */
function storeAsUnable({ tree, clock }: State, ledger: Ledger, root: Root): void {
  const can = abilities(false, false)
  for (const node of tree.nodesUnder(root.id)) {
    const { shown } = node
    if (shown === null || shown.record.can === can) continue
    shown.record = Object.freeze({ ...shown.record, can })
    ledger.note(node, { type: "updated", at: clock.now(), subagent: shown.record }, node.thread)
  }
}

function keeperOver(state: State, ledger: Ledger, store: JournalOptions): Keeper {
  const { drafts, claims, pace } = ledger
  return {
    beginFrame(link, translation, source, rootId) {
      pace.beginFrame(link)
      const marked = source.mark && markFrame(link, source.mark, translation)
      if (marked) source.mark = marked.mark
      const { signals } = marked ?? translation
      claimRoots(state, ledger, link, signals, source, rootId)
      return signals
    },
    admit(node, link, input, source) {
      drafts.log(link, node, input, source)
      const admitted = admit(link, node, input, source.mark)
      if (admitted === "save" && node.root !== null && !isOthers(node)) ledger.note(node)
      if (
        admitted === "adopt" &&
        node.link !== link &&
        (node.isElsewhere || node.isBusy || hasOpenTasks(node.thread))
      ) {
        tendedElsewhere.delete(node)
        account(state, node, link)
        state.touched.push(node)
      }
      if (typeof admitted === "string") return null
      return hasOpenTasks(admitted) ? takeOver(node, admitted, link, input, source) : admitted
    },
    note: (node, event) => ledger.note(node, event, node.thread),
    tell(node, send) {
      if (!drafts.holds(node, send)) send()
    },
    keepItem: (node, item) => ledger.keep(node, item),

    claim: (link, thread) => claims.claim(link, thread),
    leaveThread: (thread) => claims.leaveThread(thread),
    leave(link) {
      // Their rows say that this host tends a timer.
      for (const root of link.timed ?? []) if (root.root !== null) ledger.note(root)
      claims.leave(link)
    },
    forget(root) {
      if (root.mount === undefined) storeAsUnable(state, ledger, root)
      claims.forget(root)
      ledger.storedRoots.forget(root.id)
    },
    handsOver: (link) => link.isWatching && state.isClosed,

    isLoading: (root) => drafts.has(root),
    afterLoads: (action) => drafts.finished().then(action),
    cutTooEarly,
    // The app's own ids collide only with what a store has brought back.
    qualifierOf: (child, root) => (isAppOwned(child) ? root.id : child.scope.provider),
    storedChild: (id) => storedChild(state, ledger, store, id),
    mayRestore: () => true,

    view: (rootId) => ledger.view(rootId),
    isFull: () => ledger.size >= state.limits.uncommitted,
    room: (link) => pace.room(link),
    resume: (link) => pace.resume(link),
    flush: () => ledger.flush(),
    afterCommits: (action) => void ledger.flush().then(action, action),
  }
}

const changesNothing = ({ limits }: State, { thread }: Node, signal: Signal, source: Source): boolean =>
  signal.type === "root" || (signal.type !== "register" && reduce(thread, signal, source, limits).thread === thread)

/** Runs before a frame is applied, so that all of it counts as a draft if its tree is yet to be loaded. */
function claimRoots(
  state: State,
  ledger: Ledger,
  link: TreeLink,
  signals: ReadonlyArray<Signal>,
  source: Source,
  rootId: string | undefined,
): void {
  const { claims } = ledger
  for (const signal of signals) {
    if (signal.type === "root") applySignals(state, link, [signal], source, rootId)
    else if (link.scope.hasForgottenRoot) reviveDeleted(state, link, signal, source)
    const node = findNode(state, link.scope, signal.type === "register" ? signal.parentId : signal.id)
    if (!node?.root) continue
    const top = isRoot(node) || !claims.isClaimed(node.root) ? topOf(node) : undefined
    // A provider goes on speaking of a closed thread, as when it unloads it.
    if (top !== undefined && !(claims.wasLeft(top) && changesNothing(state, node, signal, source))) {
      claims.claim(link, top)
    }
    if (
      signal.type === "root" &&
      isRoot(node) &&
      typeof signal.alias === "string" &&
      !link.scope.nodes.has(signal.alias)
    ) {
      const alias = findOrAddNode(state, link, signal.alias)
      makeRoot(state, alias, node.root.id)
      ledger.drafts.alias(alias, node)
      ledger.note(alias)
    }
  }
}
