import type { Connection, Rollcall, RollcallOptions } from "./api.ts"
import { systemClock } from "./clock.ts"
import type { Journal, JournalOptions } from "./durable/journal.ts"
import { Ledger } from "./durable/ledger.ts"
import { noTokens } from "./lifecycle/tokens.ts"
import { resolveLimits } from "./limits.ts"
import { ConnectionClosed } from "./errors.ts"
import type { Usage } from "./model.ts"
import { connect } from "./projection/connection.ts"
import { forget } from "./projection/forgotten.ts"
import { mayLackChildren } from "./projection/lacking.ts"
import { rootUnder } from "./projection/membership.ts"
import { settled } from "./projection/settled.ts"
import { recover, restore, snapshot } from "./projection/snapshot.ts"
import { makeState, type State } from "./projection/state.ts"
import { stop } from "./projection/stop.ts"

/** An id may have been forgotten, or lie in a store, so it is not known to have spent nothing. */
const UNKNOWN_USAGE: Usage = Object.freeze({ ...noTokens, complete: false, incompleteReason: "not_reported" })

/** One tree of subagents, fed by any number of connections. It keeps no process alive. */
export const createRollcall = (options: RollcallOptions = {}): Rollcall => rollcallOver(stateFor(options))

/** For a store: a Rollcall, and the journal through which the store keeps it. */
export function createJournaled(options: RollcallOptions, { seq, wake }: JournalOptions): [Rollcall, Journal] {
  const state = stateFor(options)
  state.seq = seq
  state.ledger = new Ledger(state, wake)
  return [rollcallOver(state), state.ledger]
}

const stateFor = ({ limits, clock = systemClock }: RollcallOptions): State => makeState(resolveLimits(limits), clock)

function rollcallOver(state: State): Rollcall {
  const { tree, outbox } = state
  const connections = new Set<Connection>()
  return {
    limits: state.limits,
    clock: state.clock,
    attach(adapter, attachOptions = {}) {
      if (typeof adapter?.open !== "function") {
        throw new TypeError('attach takes an adapter, such as { codex } from "agent-rollcall/codex".')
      }
      if (state.isClosed) throw new ConnectionClosed("This Rollcall is closed, and takes no new connection.")
      const connection = connect(state, adapter, attachOptions, () => connections.delete(connection))
      connections.add(connection)
      return connection
    },

    get: (id) => tree.get(tree.currentId(id)),
    list: (filter) => tree.list(filter),
    children: (id) => tree.childrenOf(tree.currentId(id)),
    subtreeUsage(given) {
      const id = tree.currentId(given)
      const root = tree.rootOf(id)
      if (root === undefined) return UNKNOWN_USAGE
      const isPartial = (id === root.id && root.isPartial) || mayLackChildren(state, id)
      return tree.subtreeUsage(id, isPartial || Boolean(state.ledger?.drafts.has(root)))
    },
    isSettled: (id) => tree.isSettled(tree.currentId(id)),
    settled: (id, { signal } = {}) => settled(state, tree.currentId(id), signal),
    stop: (id, stopOptions) => stop(state, tree.currentId(id), stopOptions),
    createRootUnder: (subagentId) => rootUnder(state, tree.currentId(subagentId)),
    forget: (rootId) => forget(state, rootId),

    subscribe(listener, { rootId, onView, onForgotten } = {}) {
      const isWanted = (id: string): boolean => rootId === undefined || id === rootId
      const stopEvents = outbox.events.listen((event) => isWanted(event.subagent.rootId) && listener(event))
      const stopForgotten = outbox.forgotten.listen((id) => isWanted(id) && onForgotten?.(id))
      const showView = () =>
        onView?.(state.ledger?.view(rootId) ?? { seq: state.seq, subagents: tree.list({ rootId }) })
      const stopRestored = outbox.restored.listen(showView)
      outbox.holding(() => outbox.events.call(showView, undefined))
      return () => {
        stopEvents()
        stopForgotten()
        stopRestored()
      }
    },
    onChange: (listener) => outbox.changes.listen(({ subagent, formerId }) => listener(subagent, formerId)),
    onTurn: (listener) => outbox.turns.listen(listener),
    onItem: (listener) => outbox.items.listen(listener),
    hasItemListeners: () => outbox.items.isHeard,
    onDiagnostic: (listener) => outbox.diagnostics.listen(listener),
    onTrace: (listener) => outbox.traces.listen(listener),

    isFull: () => (state.ledger?.size ?? 0) >= state.limits.uncommitted,
    flush: async () => state.ledger?.flush(),

    snapshot: () => snapshot(state),
    restore: (given) => restore(state, given),
    recover: () => recover(state),
    close() {
      state.isClosed = true
      for (const connection of connections) connection.end("connection_lost")
      recover(state)
      const letGo = (): void => outbox.clear()
      // With a store, the last ends are delivered only once they are committed.
      if (state.ledger === null) letGo()
      else state.ledger.flush().then(letGo, letGo)
    },
  }
}
