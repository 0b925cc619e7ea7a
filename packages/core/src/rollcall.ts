import type { Connection, Rollcall, RollcallOptions } from "./api.ts"
import { systemClock } from "./clock.ts"
import { UnknownIdError } from "./errors.ts"
import { resolveLimits } from "./limits.ts"
import type { Subagent } from "./model.ts"
import { connect } from "./projection/connection.ts"
import { forget } from "./projection/membership.ts"
import { recover, restore, snapshot } from "./projection/snapshot.ts"
import { makeState, type State } from "./projection/state.ts"

function settled({ tree, outbox }: State, id: string, signal?: AbortSignal): Promise<ReadonlyArray<Subagent>> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    if (!tree.has(id)) throw new UnknownIdError(id)
    if (tree.isSettled(id)) return resolve(tree.subtree(id))
    const stopListening = outbox.calmed.listen(() => {
      // A listener that ran before this one may have forgotten the tree, which it could only because it settled.
      if (tree.has(id) && !tree.isSettled(id)) return
      stopListening()
      signal?.removeEventListener("abort", abort)
      resolve(tree.subtree(id))
    })
    function abort(): void {
      stopListening()
      reject(signal?.reason)
    }
    signal?.addEventListener("abort", abort, { once: true })
  })
}

/** One tree of subagents, fed by any number of connections. It keeps no process alive. */
export function createRollcall(options: RollcallOptions = {}): Rollcall {
  const state = makeState(resolveLimits(options.limits), options.clock ?? systemClock)
  const { tree, outbox } = state
  const connections = new Set<Connection>()
  return {
    limits: state.limits,
    attach(adapter, attachOptions = {}) {
      const connection = connect(state, adapter, attachOptions, () => connections.delete(connection))
      connections.add(connection)
      return connection
    },

    get: (id) => tree.get(id),
    list: (filter) => tree.list(filter),
    children: (id) => tree.childrenOf(id),
    subtreeUsage: (id) => tree.subtreeUsage(id),
    isSettled: (id) => tree.isSettled(id),
    settled: (id, { signal } = {}) => settled(state, id, signal),
    forget: (rootId) => forget(state, rootId),

    subscribe(listener, { rootId, onView, onForgotten } = {}) {
      const isWanted = (id: string): boolean => rootId === undefined || id === rootId
      const stopEvents = outbox.events.listen((event) => isWanted(event.subagent.rootId) && listener(event))
      const stopForgotten = outbox.forgotten.listen((id) => isWanted(id) && onForgotten?.(id))
      if (onView !== undefined) outbox.events.call(onView, { seq: state.seq, subagents: tree.list({ rootId }) })
      return () => {
        stopEvents()
        stopForgotten()
      }
    },
    onItem: (listener) => outbox.items.listen(listener),
    onDiagnostic: (listener) => outbox.diagnostics.listen(listener),
    onTrace: (listener) => outbox.traces.listen(listener),

    snapshot: () => snapshot(state),
    restore: (given) => restore(state, given),
    recover: () => recover(state),
    close() {
      for (const connection of connections) connection.end("connection_lost")
      recover(state)
      outbox.clear()
    },
  }
}
