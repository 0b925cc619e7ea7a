import type { RunKey } from "../signal.ts"
import { appendBounded } from "./bounded.ts"
import { initialLife, isNewer, type Life, type Moment, noticed, lifeWith } from "./life.ts"

/** Which run a key names. `adopted`: the current run had no key, and takes this one. */
export type Place = "current" | "adopted" | "new" | "older"

export function placeOf(life: Life, run: RunKey | undefined, isWork: boolean, moment: Moment): Place {
  if (run === undefined || run.key === life.key) return "current"
  if (life.earlierKeys.includes(run.key)) return "older"
  const latest = life.key ?? life.earlierKeys.at(-1)
  if (run.sorts && latest !== undefined && run.key < latest) return "older"
  if (life.key !== null) return "new"
  // A history that is read back gives the call's return, with no time, ahead of the run that it ended.
  const hasReturned = life.noticedAt !== null && (life.end ?? life.held)?.cause === "call_returned"
  const isOver = life.phase === "reported" || hasReturned
  return isOver && isWork && isNewer(life, moment) ? "new" : "adopted"
}

export function openRun(life: Life, key: string | null, moment: Moment, remembered: number): Life {
  return lifeWith(initialLife, {
    phase: "working",
    run: life.run + 1,
    key,
    earlierKeys: life.key === null ? life.earlierKeys : appendBounded(life.earlierKeys, life.key, remembered),
    // A run that background work woke still belongs to the turn that began that work.
    rootTurnId: life.hasLingered ? life.rootTurnId : null,
    startedAt: life.startedAt,
    noticedAt: noticed(life, moment),
  })
}

/** An older run that was never seen still counts. Once keys have been forgotten, it cannot be told from a repeat. */
export function countOlderRun(life: Life, key: string, remembered: number): Life {
  if (life.earlierKeys.length >= remembered || life.earlierKeys.includes(key)) return life
  // An earlier run that ended with no key has been counted already, and takes this one.
  const wasCounted = life.earlierKeys.length < life.run - 1
  return lifeWith(life, { run: life.run + (wasCounted ? 0 : 1), earlierKeys: [key, ...life.earlierKeys] })
}
