// The promises about a recording as it is.

import type { Subagent } from "@agent-rollcall/core"
import { meaningsOf } from "../play/meanings.ts"
import { printable, printStep, printTree, quote } from "../play/print.ts"
import type { Case, ExpectedSubagent } from "./case.ts"
import { assertSame } from "./difference.ts"

function fail({ played }: Case, message: string): never {
  throw new Error(`${message}\n\n${printTree(played.subagents)}`)
}

/** A child that is missing breaks `lists-every-child`, and no other promise. */
export const pairsOf = ({ subagents, played }: Case): Array<readonly [ExpectedSubagent, Subagent]> =>
  subagents.flatMap((expected) =>
    played.subagents.filter(({ id }) => id === expected.id).map((actual) => [expected, actual] as const),
  )

export function readsEveryFrame({ played, diagnostics: expected = [] }: Case): void {
  const codes = played.diagnostics.map(({ code }) => code)
  if (codes.join() === expected.join()) return
  const lines = played.diagnostics.map(({ code, line, message }) => `line ${line}, ${code}: ${printable(message)}`)
  throw new Error([`It gives ${codes.length} diagnostic(s), and should give ${quote(expected)}.`, ...lines].join("\n"))
}

export function rootIsNoChild(given: Case): void {
  const { adapter, steps, subagents, mayAlsoList = [], ownerOf } = given
  const meanings = meaningsOf(adapter, steps)
  const children = new Set([...subagents.map(({ id }) => id), ...mayAlsoList])
  const roots = new Set(
    meanings.flatMap(({ signals }) => signals.flatMap(({ type, id }) => (type === "root" ? id : []))),
  )
  for (const [position, step] of steps.entries()) {
    const threadId = meanings[position]?.threadId ?? null
    if (threadId !== null && !children.has(threadId) && ownerOf(step) === "root") roots.add(threadId)
  }
  // The parent of a child that is meant to be directly under a root is a root, whatever the adapter calls it.
  const topmost = new Set(subagents.flatMap(({ id, parentId }) => (parentId === null ? id : [])))
  const registrations = steps.flatMap((step, position) =>
    (meanings[position]?.signals ?? []).flatMap((signal) => (signal.type === "register" ? { ...signal, step } : [])),
  )
  for (const { id, parentId } of registrations) if (topmost.has(id) && !children.has(parentId)) roots.add(parentId)
  const wrong = registrations.find(({ id }) => roots.has(id))
  if (wrong === undefined) return
  fail(given, `The root ${quote(wrong.id)} is registered under ${quote(wrong.parentId)} by:\n${printStep(wrong.step)}`)
}

export function listsEveryChild(given: Case): void {
  const { subagents, played, mayAlsoList = [] } = given
  const missing = subagents.find(({ id }) => !played.subagents.some((actual) => actual.id === id))
  if (missing) fail(given, `${quote(missing.id)} is not listed.`)
  const extra = played.subagents.find(({ id }) => !mayAlsoList.includes(id) && !subagents.some((one) => one.id === id))
  if (extra) fail(given, `${quote(extra.id)} is listed, and is no child.`)
  for (const [{ id, parentId }, actual] of pairsOf(given)) {
    if (parentId === undefined || parentId === actual.parentId) continue
    fail(given, `The parent of ${quote(id)} is ${quote(actual.parentId)}, not ${quote(parentId)}.`)
  }
}

export function endsForTheRightReason(given: Case): void {
  for (const [expected, actual] of pairsOf(given)) {
    const who = quote(actual.id)
    const { status, run = actual.run } = expected
    if (actual.status !== status) fail(given, `${who} ends as ${actual.status} (${actual.cause}), not as ${status}.`)
    if (actual.run !== run) fail(given, `${who} ends in run ${actual.run}, not in run ${run}.`)
    for (const field of ["result", "error"] as const) {
      const part = expected[field]
      if (part === undefined || actual[field]?.includes(part)) continue
      fail(given, `The ${field} of ${who} is ${quote(actual[field])}, which lacks ${quote(part)}.`)
    }
  }
}

const outcomeOf = ({ status, result, error }: Subagent) => ({ status, result, error })

export function endedCarriesOutcome({ played }: Case): void {
  for (const last of played.subagents) {
    const ended = played.events.findLast(({ type, subagent }) => type === "ended" && subagent.id === last.id)
    if (ended) assertSame(`In the last ended event of ${quote(last.id)}`, outcomeOf(ended.subagent), outcomeOf(last))
  }
}
