// Which entries a search and the status buttons find, and by what.

import type { Subagent } from "@agent-rollcall/core"
import type { FeedClient, SearchResult } from "../client/api.ts"
import { patternOf, wordsOf } from "../words.ts"
import type { OutlineEntry, OutlineRoot } from "./outline.ts"
import { earlierFailuresOf, type FailedRun, rootDateOf, type Standing, standingOf } from "./standing.ts"

export interface Filter {
  readonly text: string
  /** Empty for all. */
  readonly statuses: ReadonlySet<Standing>
}

/** What its row must show to explain a match. */
export interface Match {
  /** Some word is only there. */
  readonly isInTranscript: boolean
  /** The earlier run without which it would not match. */
  readonly failure: FailedRun | null
}

/** Null for an entry that does not match. */
export type Matcher = (entry: OutlineEntry) => Match | null

interface Word {
  readonly word: string
  readonly pattern: RegExp
}

const PLAIN: Match = { isInTranscript: false, failure: null }
const NO_FAILURES: ReadonlyArray<FailedRun> = []

const SEARCHED = [
  "name",
  "nickname",
  "id",
  "role",
  "model",
  "prompt",
  "activity",
  "summary",
  "result",
  "error",
] as const

const isInRecord = (subagent: Subagent, { pattern }: Word) =>
  SEARCHED.some((field) => subagent[field] !== null && pattern.test(subagent[field]))

const failuresOf = (subagent: Subagent, runs: FeedClient["runs"]) =>
  subagent.run === 1 ? NO_FAILURES : earlierFailuresOf(subagent, runs(subagent.id))

/** The day in the browser's zone, as 2026-03-01. */
function dayOf(at: number): string {
  const date = new Date(at)
  return [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((part) => `${part}`.padStart(2, "0")).join("-")
}

function factsOf(root: OutlineRoot): string {
  const { id, provider, record, startedAt } = root
  // As its heading has it, as its details have it, and as the command has it.
  const dates = startedAt === null ? [] : [rootDateOf(root), new Date(startedAt).toLocaleString(), dayOf(startedAt)]
  return [id, provider, record?.cwd, ...dates].join("\n")
}

/** Whether a root's heading holds all the words, and which of them each of its children must hold itself. */
function searchIn(root: OutlineRoot, words: ReadonlyArray<Word>) {
  const facts = words.length === 0 ? "" : factsOf(root)
  // Almost any id or date has the 2 of "part 2", so a short word counts there only beside a longer one.
  const meansFacts = words.some(({ word, pattern }) => word.length > 2 && pattern.test(facts))
  const beyondFacts = words.filter(({ pattern }) => !(meansFacts && pattern.test(facts)))
  const isInTitle = ({ pattern }: Word) => pattern.test(root.record?.title ?? "")
  const needed = beyondFacts.filter((word) => !isInTitle(word))
  if (needed.length > 0) return { isFound: false, needed }
  // A root's prompt often names its children, and a search for one of them must not find them all.
  const nameChild = (some: ReadonlyArray<Word>) =>
    some.every(isInTitle) && root.subagents.some((subagent) => some.every((word) => isInRecord(subagent, word)))
  return { isFound: true, needed: [words, beyondFacts].find(nameChild) ?? [] }
}

/** Null if the filter lets everything through. `transcripts` is what the server found for the same text. */
export function matcherOf(
  { text, statuses }: Filter,
  runs: FeedClient["runs"],
  transcripts: SearchResult | null,
): Matcher | null {
  const words = wordsOf(text).map((word) => ({ word, pattern: patternOf(word) }))
  if (words.length === 0 && statuses.size === 0) return null
  const withAll = new Set(transcripts?.ids)
  const withSome = new Map(transcripts?.partial.map(({ id, words: found }) => [id, found]))
  const searches = new Map<OutlineRoot, ReturnType<typeof searchIn>>()

  return ({ root, subagent }) => {
    const search = searches.get(root) ?? searchIn(root, words)
    searches.set(root, search)
    if (subagent === null) return search.isFound && statuses.size === 0 ? PLAIN : null

    const failures = failuresOf(subagent, runs)
    let { isInTranscript, failure } = PLAIN
    if (statuses.size > 0 && !statuses.has(standingOf(subagent, root))) {
      failure = statuses.has("failed") ? (failures.at(-1) ?? null) : null
      if (failure === null) return null
    }
    for (const word of search.needed) {
      if (isInRecord(subagent, word)) continue
      const found = failures.findLast(({ error }) => word.pattern.test(error ?? ""))
      if (found) failure = found
      else if (withAll.has(subagent.id) || withSome.get(subagent.id)?.includes(word.word)) isInTranscript = true
      else return null
    }
    return isInTranscript || failure ? { isInTranscript, failure } : PLAIN
  }
}

export interface Counts {
  /** How many children each status button finds. */
  readonly found: ReadonlyMap<Standing, number>
  /** Those that count as failed only for an earlier run, and so count under their status too. */
  readonly failedEarlier: number
}

export function countsOf(entries: ReadonlyArray<OutlineEntry>, runs: FeedClient["runs"]): Counts {
  const counts = new Map<Standing, number>()
  let failedEarlier = 0
  const count = (standing: Standing) => counts.set(standing, (counts.get(standing) ?? 0) + 1)
  for (const { root, subagent } of entries) {
    if (subagent === null) continue
    count(standingOf(subagent, root))
    if (subagent.status === "failed" || failuresOf(subagent, runs).length === 0) continue
    count("failed")
    failedEarlier++
  }
  return { found: counts, failedEarlier }
}
