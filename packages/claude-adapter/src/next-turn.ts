// Whether the root is about to begin a turn by itself. The end of a background task becomes a notice to the root. A
// running turn takes its notices after its next tool result; any other notice wakes the root, in a turn of its own.
// No frame says which way a notice went, so this counts them.

import type { EndStatus, Signal } from "@agent-rollcall/core/adapter"
import type { Identities } from "./identities.ts"

function expectation(ids: Identities): Array<Signal> {
  const id = ids.root
  if (ids.count("notices", id) > 0 || ids.get("queued", id)) return [{ type: "expect", id }]
  return ids.get("mayWake", id) === undefined ? [] : [{ type: "expect", id, isBrief: true }]
}

function doubtNotices(ids: Identities): void {
  if (ids.count("notices", ids.root) === 0) return
  ids.delete("notices", ids.root)
  ids.set("mayWake", ids.root)
}

export function afterBackgroundEnd(status: EndStatus, ids: Identities): Array<Signal> {
  // An interrupt may drop the notice of a stop, and a Stop must not wait long for a turn that never comes.
  if (status === "interrupted") ids.set("mayWake", ids.root)
  else ids.set("notices", ids.root, String(ids.count("notices", ids.root) + 1))
  return expectation(ids)
}

export const afterToolResult = doubtNotices

export function atTurnStart(ids: Identities): void {
  const notices = ids.count("notices", ids.root)
  if (notices > 0) ids.set("notices", ids.root, String(notices - 1))
}

export function afterTurn(turn: { readonly wasAborted: boolean; readonly wasWoken: boolean }, ids: Identities) {
  if (turn.wasAborted) doubtNotices(ids)
  const signals = expectation(ids)
  if (!turn.wasAborted && !turn.wasWoken) ids.delete("mayWake", ids.root)
  return signals
}

/** An interrupt has emptied Claude's queue, but for a notice that was on its way there. */
export function afterQueueCancelled(ids: Identities): Array<Signal> {
  const wasExpecting = ids.count("notices", ids.root) > 0
  doubtNotices(ids)
  return wasExpecting ? expectation(ids) : []
}

export function notePrompt(promptId: string, isQueued: boolean, ids: Identities): void {
  const others = ids.getAll("queued", ids.root).filter((id) => id !== promptId)
  ids.setAll("queued", ids.root, isQueued ? [...others, promptId] : others)
}
