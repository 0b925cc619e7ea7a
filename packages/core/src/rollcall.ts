import type { Connection, Rollcall, RollcallOptions } from "./api.ts"
import { ConnectionClosed } from "./errors.ts"
import { noTokens } from "./lifecycle/thread.ts"
import type { Usage } from "./model.ts"
import { connect } from "./projection/connection.ts"
import { startGuard } from "./projection/guard.ts"
import { send, setAppData } from "./projection/input.ts"
import { wantsItems } from "./projection/items.ts"
import { forget, rootUnder } from "./projection/membership.ts"
import { settled } from "./projection/publish.ts"
import { spendingOf } from "./projection/roots.ts"
import { recover, restore, snapshot } from "./projection/snapshot.ts"
import { passDoubtOn } from "./projection/spawns.ts"
import { State } from "./projection/state.ts"
import { stop } from "./projection/stop.ts"
import { mayLackChildren } from "./projection/tree.ts"
import { transcript } from "./transcripts/read.ts"

/** An id may have been forgotten, or lie in a store, so it is not known to have spent nothing. */
const UNKNOWN_USAGE: Usage = Object.freeze({ ...noTokens, complete: false, incompleteReason: "not_reported" })

/** One tree of subagents, fed by any number of connections. It keeps no process alive. */
export const createRollcall = (options: RollcallOptions = {}): Rollcall => rollcallOver(new State(options), options)

export function rollcallOver(state: State, { guard }: RollcallOptions): Rollcall {
  const { tree, outbox, keeper, overview } = state
  if (guard !== undefined) startGuard(state, guard)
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
      const isPartial = (id === root.id && root.isPartial) || mayLackChildren(tree, id)
      return tree.subtreeUsage(id, isPartial || keeper.isLoading(root))
    },
    spending: (id) => spendingOf(overview.context, tree.currentId(id)),
    roots: () => overview.roots(),
    root: (id) => overview.root(id),
    tasks(filter) {
      state.knowsTasks = true
      return overview.tasks(filter)
    },
    transcript: (id, transcriptOptions) => transcript(state, tree.currentId(id), transcriptOptions),
    send: (id, text) => send(state, tree.currentId(id), text),
    setAppData: (id, data) => setAppData(state, tree.currentId(id), data),
    isSettled: (id) => tree.isSettled(tree.currentId(id)),
    settled: (id, { signal } = {}) => settled(state, tree.currentId(id), signal),
    stop: (id, stopOptions) => stop(state, tree.currentId(id), stopOptions),
    createRootUnder: (subagentId) => rootUnder(state, tree.currentId(subagentId)),
    forget(rootId) {
      passDoubtOn(state, rootId)
      return forget(state, rootId)
    },

    subscribe(listener, { rootId, onView, onForgotten } = {}) {
      const isWanted = (id: string): boolean => rootId === undefined || id === rootId
      const stopEvents = outbox.events.listen((event) => isWanted(event.subagent.rootId) && listener(event))
      const stopForgotten = outbox.forgotten.listen((id) => isWanted(id) && onForgotten?.(id))
      const showView = () => onView?.(keeper.view(rootId))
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
    onTranscript: (listener) => outbox.transcript.listen(listener),
    onDelta: (listener) => outbox.deltas.listen(listener),
    onRoot: (listener) => outbox.roots.listen(listener),
    onTask(listener) {
      state.knowsTasks = true
      return outbox.tasks.listen(listener)
    },
    onGuard: (listener) => outbox.trips.listen(listener),
    hasItemListeners: () => wantsItems(state),
    onDiagnostic: (listener) => outbox.diagnostics.listen(listener),
    onTrace: (listener) => outbox.traces.listen(listener),

    isFull: () => keeper.isFull(),
    flush: () => keeper.flush(),

    snapshot: () => snapshot(state),
    restore: (given) => restore(state, given),
    recover: () => recover(state),
    close() {
      state.isClosed = true
      for (const connection of connections) connection.end("connection_lost")
      recover(state)
      keeper.afterCommits(() => outbox.clear())
    },
  }
}

/**
 * For a reader of files: resolves once a full store has room, or is undefined if it has now. A store's failure is told
 * elsewhere.
 */
export const roomIn = (rollcall: Rollcall): Promise<void> | undefined =>
  rollcall.isFull() ? rollcall.flush().catch(() => {}) : undefined
