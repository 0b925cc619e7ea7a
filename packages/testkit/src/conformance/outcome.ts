// The promises about what comes of a recording: the children and their ends, whose each frame is, and usage.

import type { FrameTag, Subagent } from "@agent-rollcall/core"
import type { Delivery } from "../deliveries/kinds.ts"
import { search } from "../deliveries/search.ts"
import { meaningsOf } from "../play/meanings.ts"
import { playSteps } from "../play/play.ts"
import { assertSame, printable, printStep, printTree, quote } from "../play/print.ts"
import type { PlayStep } from "../play/steps.ts"
import type { Case, ExpectedSubagent, Owners } from "./case.ts"

function fail({ played }: Case, message: string): never {
  throw new Error(`${message}\n\n${printTree(played.subagents)}`)
}

/** A child that is missing breaks `lists-every-child`, and no other promise. */
const pairsOf = ({ subagents, played }: Case): Array<readonly [ExpectedSubagent, Subagent]> =>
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
    const allowed = [status].flat()
    if (!allowed.includes(actual.status)) {
      fail(given, `${who} ends as ${actual.status} (${actual.cause}), not as ${allowed.join(" or ")}.`)
    }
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

const KINDS = new Set(["root", "connection", "foreign"])

export function readOwners<Frame>(owners: Owners<Frame>, steps: ReadonlyArray<PlayStep>): Case["ownerOf"] {
  if (typeof owners === "function") {
    // Only the author knows the type of the provider's frames.
    return ({ kind, frame, line }) => (kind === "inbound" ? owners(frame as Frame, line) : undefined)
  }
  const lastLine = steps.at(-1)?.line ?? 0
  const byLine = new Map<number, string>()
  for (const [owner, ranges] of Object.entries(owners)) {
    for (const range of ranges.split(",")) {
      const [, from, to = from] = /^\s*(\d+)(?:-(\d+))?\s*$/.exec(range) ?? []
      if (!(1 <= Number(from) && Number(from) <= Number(to) && Number(to) <= lastLine)) {
        throw new TypeError(`The owner ${quote(owner)} has ${quote(range)}, which is no range in lines 1-${lastLine}.`)
      }
      for (let line = Number(from); line <= Number(to); line++) {
        if (byLine.has(line)) throw new TypeError(`Line ${line} is given two owners.`)
        byLine.set(line, owner)
      }
    }
  }
  return ({ line }) => byLine.get(line)
}

const ownerIn = ({ owner, subagentId }: FrameTag): string => subagentId ?? owner
const inWords = (owner: string): string =>
  owner === "foreign" ? "foreign" : KINDS.has(owner) ? `the ${owner}'s` : `the child ${quote(owner)}'s`

export function framesHaveTheirOwner({ adapter, steps, ownerOf }: Case): void {
  playSteps(adapter, steps, {
    afterStep(rollcall, step, tag) {
      if (tag === null) return
      const given = ownerOf(step)
      // A child's frames are foreign until it is visible.
      const owner = given === undefined || KINDS.has(given) || rollcall.get(given) ? given : "foreign"
      if (owner === undefined ? tag.owner !== "child" : owner === ownerIn(tag)) return
      const truth = owner === undefined ? "no child is given as its owner" : `it is ${inWords(owner)}`
      throw new Error(`This frame is tagged as ${inWords(ownerIn(tag))}, but ${truth}:\n${printStep(step)}`)
    },
  })
}

type Spent = { readonly inputTokens: number; readonly outputTokens: number }

const WITH_NO_GAP: ReadonlyArray<ReadonlyArray<Delivery>> = [
  ["late", "repeated"],
  ["late", "repeated", "cut"],
  ["interleaved"],
  ["interleaved", "cut"],
]

const spendInWords = ({ inputTokens, outputTokens }: Spent): string => `${inputTokens} in and ${outputTokens} out`

/** A check of every record that any event shows. */
function everyFigure({ adapter, subagents }: Case, isWrong: (shown: Subagent, spent: Spent) => boolean) {
  const truths = new Map(subagents.map(({ id, usage }) => [id, usage]))
  return (steps: ReadonlyArray<PlayStep>): void => {
    for (const { subagent } of playSteps(adapter, steps).events) {
      const spent = truths.get(subagent.id)
      if (spent === undefined || !isWrong(subagent, spent)) continue
      const shown = `${spendInWords(subagent.usage)}${subagent.usage.complete ? " as complete" : ""}`
      throw new Error(`${quote(subagent.id)} shows ${shown}, and it spent ${spendInWords(spent)}.`)
    }
  }
}

export function usageIsNeverOverstated(given: Case): void {
  const check = everyFigure(
    given,
    ({ usage }, spent) => usage.inputTokens > spent.inputTokens || usage.outputTokens > spent.outputTokens,
  )
  search(given.adapter, given.steps, { ...given, mixes: [...WITH_NO_GAP, ["dropped"]], dropFrames: true }, check)
  check(given.steps)
}

export function usageIsExact(given: Case): void {
  for (const [{ usage: spent }, { id, usage }] of pairsOf(given)) {
    if (spent === undefined) continue
    const { inputTokens, outputTokens } = spent.exact === false ? usage : spent
    const { complete = usage.complete } = spent
    assertSame(`In the usage of ${quote(id)}`, usage, { ...usage, inputTokens, outputTokens, complete })
  }
  // What is expected is the spend of all runs, so it says nothing exact of an earlier one.
  const lastRuns = new Map(pairsOf(given).map(([{ id, run }, actual]) => [id, run ?? actual.run]))
  const check = everyFigure(
    given,
    ({ id, run, usage }, spent) =>
      usage.complete && run >= (lastRuns.get(id) ?? 1) && spendInWords(usage) !== spendInWords(spent),
  )
  check(given.steps)
  search(given.adapter, given.steps, { ...given, mixes: WITH_NO_GAP }, check)
}
