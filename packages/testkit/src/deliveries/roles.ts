// Which frames may be moved or repeated, as told by the signals that the adapter makes of them.

import type { Adapter, Signal } from "@agent-rollcall/core/adapter"
import { meaningsOf } from "../play/meanings.ts"
import type { Step } from "../play/steps.ts"

export interface Role {
  readonly isInbound: boolean
  /** A connection starts or ends here. */
  readonly isEdge: boolean
  readonly threadId: string | null
  /** It registers a child, and says nothing that depends on its place. */
  readonly isRegistration: boolean
  /** A later copy can be known for a repeat. */
  readonly isKeyed: boolean
}

/** Whether it tells how a thread stands now, with no key to say which run "now" is. */
function isNotice(signal: Signal): boolean {
  switch (signal.type) {
    case "active":
    case "linger":
      return true
    case "report":
    case "hint":
    case "wait":
      return signal.run === undefined
    case "output":
      return signal.run === undefined && !signal.passive
    default:
      return false
  }
}

function hasKey(signal: Signal): boolean {
  if (signal.type === "total") return true
  if (signal.type === "call" && signal.messageId !== null) return true
  if (signal.type === "output" && signal.item !== undefined) return true
  return "run" in signal && signal.run !== undefined
}

export function rolesOf(adapter: Adapter, steps: ReadonlyArray<Step>): Array<Role> {
  const meanings = meaningsOf(adapter, steps)
  // An adapter may know a repeat by itself, and then makes no notice of the second copy.
  const twice = meaningsOf(
    adapter,
    steps.flatMap((step) => [step, step]),
  )
  return steps.map(({ kind }, position) => {
    const { threadId = null, signals = [] } = meanings[position] ?? {}
    const again = twice[2 * position + 1]?.signals ?? []
    const isInbound = kind === "inbound"
    return {
      isInbound,
      isEdge: kind === "open" || kind === "end",
      threadId,
      isRegistration: isInbound && signals.some(({ type }) => type === "register") && !signals.some(isNotice),
      isKeyed: isInbound && signals.some(hasKey) && !again.some(isNotice),
    }
  })
}
