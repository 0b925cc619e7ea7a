import { UnknownId } from "../errors.ts"
import type { Subagent } from "../model.ts"
import { holdsUpTree, isAtWork, type Node, type Root } from "./nodes.ts"
import type { State } from "./state.ts"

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
      while (blocker !== undefined && !isBusy(blocker))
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

const isBusy = (blocker: Node | Root): boolean => ("busyCount" in blocker ? isAtWork(blocker) : holdsUpTree(blocker))

/** Runs before any listener, since one may forget the tree that a waiter is to be given. */
export function wakeWaiters({ calmed, waiters }: State): void {
  for (const blocker of calmed.splice(0)) {
    const checks = waiters.get(blocker) ?? []
    waiters.delete(blocker)
    for (const check of checks) check()
  }
}
