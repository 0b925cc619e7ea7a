// Whether the root is about to begin a turn: by itself, or for a prompt. The end of a background task becomes a notice
// to the root. A running turn takes its notices after its next tool result; any other notice wakes the root, in a turn
// of its own. No frame says which way a notice went, so this counts them.

import { type EndStatus, type Fields, type Memory, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { DECLARED_ROOT } from "@agent-rollcall/core/internal"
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

// The prompts that the app was seen to send. Claude may take seconds to show a prompt's turn, and its tree must not
// count as settled in between.

/** The ids of the prompts that no turn has taken, oldest first. */
const OWED = "owedPrompts"
/** `prompted` from a prompt that was sent between turns, and `working` from the start of a turn until its result. */
const STAGE = "promptStage"
const UNNAMED = "-"

const owedIn = (local: Memory): Array<string> => local.get(OWED)?.split("\n") ?? []

export const isPromptOwed = (local: Memory): boolean => local.get(OWED) !== undefined

function setOwed(local: Memory, owed: ReadonlyArray<string>): void {
  if (owed.length > 0) local.set(OWED, owed.join("\n"))
  else local.delete(OWED)
}

/** `root` is empty until a frame has named the conversation. */
export function afterPrompt(prompt: Fields, root: string, local: Memory): Array<Signal> {
  if (prompt.shouldQuery === false) return []
  const stage = local.get(STAGE)
  // What began no turn after the last one was taken in by it.
  setOwed(local, [...(stage === undefined ? [] : owedIn(local)), textOf(prompt.uuid) || UNNAMED])
  local.set(STAGE, stage ?? "prompted")
  const id = root || textOf(prompt.session_id)
  if (id) return [{ type: "active", id }]
  // Claude may give the conversation another id, as in a fork, so the declared one only expects the turn.
  const declared = local.get(DECLARED_ROOT)
  return declared === undefined ? [] : [{ type: "expect", id: declared }]
}

/** For the frame that first names the conversation. */
export const atFirstSight = (id: string, local: Memory): Array<Signal> =>
  local.get(STAGE) === "prompted" ? [{ type: "active", id }] : []

function afterPromptState({ command_uuid: promptId, state }: Fields, id: string, local: Memory): Array<Signal> {
  const owed = owedIn(local)
  const others = owed.filter((other) => other !== promptId)
  if (state === "queued" || others.length === owed.length) return []
  setOwed(local, others)
  if (state === "started") return [{ type: "active", id }]
  if (state === "completed" || others.length > 0 || local.get(STAGE) !== "prompted") return []
  // A prompt that is dropped before its turn has no `result`.
  local.delete(STAGE)
  return [{ type: "report", id, status: "interrupted" }]
}

/** These signals follow the frame's own. */
export function followPrompts(kind: string, frame: Fields, id: string, local: Memory): Array<Signal> {
  if (kind === "command_lifecycle") return afterPromptState(frame, id, local)
  if (kind !== "system/init" && kind !== "result") return []
  // A turn that is refused at once may have no `init`.
  if (local.get(STAGE) !== "working") setOwed(local, owedIn(local).slice(1))
  if (kind === "system/init") {
    local.set(STAGE, "working")
    return []
  }
  local.delete(STAGE)
  // An interrupt may have emptied the queue, and a Stop must not wait long for a turn that never comes.
  const isBrief = textOf(frame.terminal_reason)?.startsWith("aborted")
  return local.get(OWED) === undefined ? [] : [{ type: "expect", id, isBrief }]
}
