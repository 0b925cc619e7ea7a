// The store's side of the seam in `projection/keeper.ts`: each call of the core goes to its part of the ledger.

import type { Rollcall, RollcallOptions } from "../api.ts"
import { reduce } from "../lifecycle/reduce.ts"
import { account, applySignals } from "../projection/apply.ts"
import type { Keeper } from "../projection/keeper.ts"
import { findNode, findOrAddNode, makeRoot } from "../projection/membership.ts"
import { State } from "../projection/state.ts"
import { isAppOwned, isRoot, type Node, type Source, topOf, type TreeLink } from "../projection/tree.ts"
import { rollcallOver } from "../rollcall.ts"
import type { Signal } from "../signal.ts"
import type { Journal, JournalOptions } from "./journal.ts"
import { Ledger } from "./ledger.ts"
import { admit, cutTooEarly, markFrame } from "./marks.ts"

/** For a store: a Rollcall, and the journal through which the store keeps it. */
export function createJournaled(options: RollcallOptions, { seq, wake }: JournalOptions): [Rollcall, Journal] {
  const state = new State(options)
  const ledger = new Ledger(state, wake)
  state.seq = seq
  state.keeper = keeperOver(state, ledger)
  return [rollcallOver(state, options), ledger]
}

function keeperOver(state: State, ledger: Ledger): Keeper {
  const { drafts, claims, pace } = ledger
  return {
    beginFrame(link, translation, source, rootId) {
      const marked = source.mark && markFrame(source.mark, translation)
      if (marked) source.mark = marked.mark
      const { signals } = marked ?? translation
      claimRoots(state, ledger, link, signals, source, rootId)
      return signals
    },
    admit(node, link, input, source) {
      drafts.log(link, node, input, source)
      const admitted = admit(link, node, input, source.mark)
      if (admitted === "save" && node.root !== null && !node.isElsewhere) ledger.note(node)
      if (admitted === "adopt" && node.link !== link && (node.isElsewhere || node.isBusy)) {
        account(state, node, link)
        state.touched.push(node)
      }
      return typeof admitted === "string" ? null : admitted
    },
    note: (node, event) => ledger.note(node, event),
    tell(node, send) {
      if (!drafts.holds(node, send)) send()
    },
    keepItem() {},

    claim: (link, thread) => claims.claim(link, thread),
    leaveThread: (thread) => claims.leaveThread(thread),
    leave: (link) => claims.leave(link),
    forget: (root) => claims.forget(root),
    handsOver: (link) => link.isWatching && state.isClosed,

    isLoading: (root) => drafts.has(root),
    afterLoads: (action) => drafts.finished().then(action),
    cutTooEarly,
    // The app's own ids collide only with what a store has brought back.
    qualifierOf: (child, root) => (isAppOwned(child) ? root.id : child.scope.provider),
    storedChild: async () => undefined,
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
