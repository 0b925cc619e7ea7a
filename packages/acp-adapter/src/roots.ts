// Roots and their turns. In v1 a turn is a request and its response, and only the request names the session.

import { isRecord, type Signal } from "@agent-rollcall/core/adapter"
import {
  type Context,
  isRootSession,
  keyOf,
  listAt,
  type Memories,
  nextNumber,
  parentOf,
  runKeyOf,
  setMember,
  take,
} from "./context.ts"
import { flush, forgetWords, lastWords } from "./items.ts"
import { figureIn, outcomeOf } from "./outcome.ts"

/** Only a session that can be prompted gets these. */
const SIGNS_OF_A_ROOT = new Set(["available_commands_update"])

const SEES_APP = "seesApp"
const HAS_NAMED_ROOT = "hasNamedRoot"
const LATEST_ROOT = "latestRoot"
const OPEN_TURNS = "openTurns"

function asRoot({ shared, local, id }: Context): Array<Signal> {
  shared.set(keyOf("root", id), id)
  local.set(LATEST_ROOT, id)
  return [{ type: "root", id }]
}

/** The app opened or prompted this session, or a response gave it to the app. */
export function namedRoot(context: Context): Array<Signal> {
  if (parentOf(context) !== undefined) return []
  context.local.set(HAS_NAMED_ROOT, "")
  return asRoot(context)
}

/**
 * The response to `session/load` names no session. But a child is announced before its traffic, so any other session
 * is a root. A root is never taken back, so a connection that does name its roots must give a further sign.
 */
export function inferredRoot(context: Context, kind: string): Array<Signal> {
  if (parentOf(context) !== undefined || isRootSession(context)) return []
  const { local } = context
  const isSure = local.get(HAS_NAMED_ROOT) === undefined || (!seesApp(context) && SIGNS_OF_A_ROOT.has(kind))
  return isSure ? asRoot(context) : []
}

export const seesApp = ({ local }: Memories): boolean => local.get(SEES_APP) !== undefined

export const noteApp = ({ local }: Memories): void => local.set(SEES_APP, "")

export const isInTurn = ({ local, id }: Context): boolean => local.get(keyOf("inTurn", id)) !== undefined

export function beginTurn(context: Context): Array<Signal> {
  const { shared, local, id } = context
  const key = `turn-${nextNumber(shared, "turns")}`
  const earlier = flush(context)
  forgetWords(context)
  if (!isInTurn(context)) setMember(local, OPEN_TURNS, id, true)
  local.set(keyOf("inTurn", id), "")
  local.delete(keyOf("rest", id))
  for (const name of ["run", "rootTurn"]) shared.set(keyOf(name, id), key)
  return [...earlier, { type: "active", id }, { type: "run", id, run: { key, sorts: false } }]
}

export function closeTurn(context: Context): void {
  const { local, id } = context
  if (take(local, keyOf("inTurn", id)) === undefined) return
  setMember(local, OPEN_TURNS, id, false)
}

/** Whose prompt a response ends, when its request was not seen. Undefined if it could be either of two. */
export function promptedRoot(memories: Memories): string | undefined {
  const open = listAt(memories.local, OPEN_TURNS)
  return open.length > 1 ? undefined : (open[0] ?? memories.local.get(LATEST_ROOT))
}

export function onPromptResponse(
  { result, error }: Readonly<Record<string, unknown>>,
  key: string | undefined,
  context: Context,
): Array<Signal> {
  const { id } = context
  const { stopReason, usage } = isRecord(result) ? result : { stopReason: error ? "error" : null, usage: null }
  // In v2 the response only says that the prompt was taken.
  if (typeof stopReason !== "string") return []
  if (key === undefined || key === runKeyOf(context)) closeTurn(context)
  const run = key === undefined ? undefined : { key, sorts: false }
  const signals = flush(context)
  const tokens = figureIn(usage)?.tokens
  // v1 says both that this is the turn's and that it is the session's. The highest is a lower bound either way.
  if (tokens) signals.push({ type: "call", id, messageId: "prompt", tokens, exact: false })
  return [...signals, { type: "report", id, run, ...outcomeOf(stopReason, error), draft: lastWords(context) }]
}
