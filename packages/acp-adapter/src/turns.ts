// The end of a root's turn, and the turns that an agent names: some begin with no prompt, as when a child wakes its root.

import { type Fields, fieldsOf, type Signal } from "@agent-rollcall/core/adapter"
import { leftBehindBy } from "./children.ts"
import { type Context, hasHadChild, isRootSession, keyOf, loadOf, runKeyOf } from "./context.ts"
import { beginTurn, isInTurn, onPromptResponse, seesApp } from "./roots.ts"

/** `key` is the turn's, if its start was seen. */
export function endTurn(response: Fields, key: string | undefined, root: Context): Array<Signal> {
  const result = fieldsOf(response.result)
  const isOfTree = root.dialect?.promptCountsChildren && hasHadChild(root) && "usage" in result
  const isLatest = key === undefined || key === runKeyOf(root)
  const signals = onPromptResponse(isOfTree ? { result: { ...result, usage: null } } : response, key, root)
  if (signals.length === 0 || !isLatest) return signals
  return [...leftBehindBy(root, result.stopReason === "cancelled"), ...signals]
}

export function beginNamedTurn(name: string, isUnprompted: boolean, root: Context): Array<Signal> {
  const key = keyOf("namedTurn", root.id, name)
  if (!isRootSession(root) || root.local.get(key) !== undefined) return []
  // The app's prompt is open, and only its own end may close it.
  if (isUnprompted && isInTurn(root) && seesApp(root)) return []
  const signals = isInTurn(root) ? [] : beginTurn(root)
  root.local.set(key, runKeyOf(root) ?? "")
  return signals
}

export function endNamedTurn(name: string, stopReason: unknown, error: unknown, root: Context): Array<Signal> {
  const key = root.local.get(keyOf("namedTurn", root.id, name))
  const isUnseen = key === undefined && (seesApp(root) || !isInTurn(root))
  return !isRootSession(root) || isUnseen || loadOf(root) ? [] : endTurn({ result: { stopReason }, error }, key, root)
}

/** For an agent that gives several turns one name. */
export const forgetTurn = (name: string, { local, id }: Context): void => local.delete(keyOf("namedTurn", id, name))
