// What a provider tells about a thread and may later change, such as its folder. The latest value counts.

import { boundText } from "../limits.ts"
import type { Facts } from "../signal.ts"
import { type KnownFacts, noFacts, type Thread, threadWith } from "./thread.ts"

const isOffered = (offered: Facts): boolean =>
  (offered.cwd ??
    offered.effort ??
    offered.title ??
    offered.summary ??
    offered.phase ??
    offered.outputFile ??
    offered.contextWindow ??
    offered.takesInput ??
    offered.takesStop ??
    offered.hidesChildren ??
    null) !== null

const isSame = (a: KnownFacts, b: KnownFacts): boolean =>
  a.title === b.title &&
  a.effort === b.effort &&
  a.cwd === b.cwd &&
  a.summary === b.summary &&
  a.phase === b.phase &&
  a.outputFile === b.outputFile &&
  a.contextWindow === b.contextWindow &&
  a.takesInput === b.takesInput &&
  a.takesStop === b.takesStop &&
  a.hidesChildren === b.hidesChildren

/** What each set of facts last became. Siblings are mostly told the same, and so share one object and its texts. */
const successors = new WeakMap<KnownFacts, KnownFacts>()

/** A value of the wrong type is passed over. */
export function withFacts(thread: Thread, offered: Facts, textBytes: number): Thread {
  if (!isOffered(offered)) return thread
  const known = thread.facts ?? noFacts
  const text = (value: unknown): string | null => (typeof value === "string" ? boundText(value, textBytes) : null)
  const { contextWindow, takesInput, takesStop, hidesChildren } = offered
  const facts: KnownFacts = {
    title: text(offered.title) ?? known.title,
    effort: text(offered.effort) ?? known.effort,
    cwd: text(offered.cwd) ?? known.cwd,
    summary: text(offered.summary) ?? known.summary,
    phase: text(offered.phase) ?? known.phase,
    outputFile: text(offered.outputFile) ?? known.outputFile,
    contextWindow:
      contextWindow && Number.isSafeInteger(contextWindow) && contextWindow > 0 ? contextWindow : known.contextWindow,
    takesInput: typeof takesInput === "boolean" ? takesInput : known.takesInput,
    takesStop: typeof takesStop === "boolean" ? takesStop : known.takesStop,
    hidesChildren: typeof hidesChildren === "boolean" ? hidesChildren || undefined : known.hidesChildren,
  }
  if (isSame(facts, known)) return thread
  const shared = successors.get(known)
  if (shared !== undefined && isSame(shared, facts)) return threadWith(thread, { facts: shared })
  // A summary changes without end, and each would keep the next alive.
  if (facts.summary === null && facts.title === null && facts.phase === null) successors.set(known, facts)
  return threadWith(thread, { facts })
}
