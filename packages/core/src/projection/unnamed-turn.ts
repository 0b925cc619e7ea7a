// A provider takes a prompt a moment before it names the turn. A Stop of that one turn has to wait for the name.

import { isRoot, type Node } from "./nodes.ts"
import type { Reach } from "./reach.ts"
import type { State } from "./state.ts"

const isUnnamed = (node: Node): boolean =>
  isRoot(node) && node.thread.life.phase === "working" && node.thread.life.key === null

function canStopOneTurn({ home }: Node): boolean {
  return Boolean(home?.isAttached && home.control && home.control.sparesOtherTurns?.() !== false)
}

/** The root whose unnamed turn may be the one that is meant. */
export function rootWithUnnamedTurn({ targets, members }: Reach, turnId: string | undefined): Node | undefined {
  const knows = ({ thread: { life } }: Node): boolean =>
    turnId !== undefined && [life.key, life.rootTurnId, ...life.earlierKeys].includes(turnId)
  const root = targets.find((node) => isUnnamed(node) && canStopOneTurn(node))
  return root === undefined || [...members].some(knows) ? undefined : root
}

/** Also resolves when the turn ends, and after the time that Stop gives one thread. */
export function untilNamed({ outbox, clock, limits, ledger }: State, root: Node): Promise<void> {
  const link = root.home
  return new Promise((resolve) => {
    const stopListening = outbox.moved.listen((node) => void (node === root && !isUnnamed(root) && finish()))
    const cancelDeadline = clock.after(limits.stopOneMs, finish, { keepAlive: true })
    function finish(): void {
      stopListening()
      cancelDeadline()
      if (link !== null) link.stopCount--
      resolve()
    }
    if (link === null) return
    // The name comes in a frame, which must be read however full a store is.
    link.stopCount++
    ledger?.pace.resume(link)
  })
}
