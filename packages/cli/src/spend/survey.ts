// Reads every saved session of a period, one at a time, and keeps only what each child spent in it.

import type { DiagnosticCode, PriceLookup, RootRecord, Subagent } from "@agent-rollcall/core"
import { needsEstimate } from "@agent-rollcall/feed/internal/display"
import type { PathProblem, SavedSession } from "@agent-rollcall/node"
import { type UnreadSession, visitSessions } from "@agent-rollcall/node/internal"
import { matching } from "../filters.ts"
import { tokensIn } from "../order.ts"
import type { Wanted } from "../recent.ts"
import { problemText } from "../replay/input.ts"
import { warn } from "../terminal/output.ts"
import { progressBar } from "../terminal/redraw.ts"
import { type Share, SpendWatch } from "./shares.ts"

export interface ReadSession extends SavedSession {
  /** Its first and last sign of work. Null if its files give no times. */
  readonly ran: { readonly from: number; readonly to: number } | null
  /** It may have subagents that could not be read. */
  readonly mayLackSome: boolean
}

/** A child, with no more than a total needs. */
export interface Spender extends Pick<Subagent, "role" | "unpricedModels"> {
  readonly session: ReadSession
  readonly shares: ReadonlyArray<Share>
  readonly isComplete: boolean
  readonly isEstimate: boolean
}

export interface SpendSurvey {
  readonly spenders: ReadonlyArray<Spender>
  /** The files that could not be read, and may hold any spend. */
  readonly problems: ReadonlyArray<PathProblem>
  readonly mayLackSome: boolean
}

/** A child as one session has it, over its whole life. */
interface Copy {
  readonly from: number
  readonly to: number
  readonly tokens: number
  readonly isComplete: boolean
  /** Undefined if the filters leave it out. */
  readonly spender: Spender | undefined
}

/**
 * A forked or copied session has children of the one that it came from. Some agents only number their children, so the
 * same id is the same child only at the same time. The copy that tells the most counts, or else the first.
 */
class Copies {
  readonly #byId = new Map<string, Array<Copy>>()

  add({ provider, id, startedAt, endedAt, usage }: Subagent, spender: Spender | undefined): void {
    const [from, to] = [startedAt ?? endedAt ?? -Infinity, endedAt ?? startedAt ?? Infinity]
    const copy = { from, to, tokens: tokensIn(usage), isComplete: usage.complete, spender }
    const known = this.#byId.get(`${provider} ${id}`) ?? []
    const same = known.find((other) => other.from <= to && from <= other.to)
    if (same !== undefined && (copy.tokens - same.tokens || Number(copy.isComplete) - Number(same.isComplete)) <= 0)
      return
    this.#byId.set(`${provider} ${id}`, [...known.filter((other) => other !== same), copy])
  }

  get spenders(): Array<Spender> {
    return [...this.#byId.values()].flatMap((copies) => copies.flatMap(({ spender }) => spender ?? []))
  }
}

const SHOWN_PROBLEMS = 20

/** These tell of a row or a file that was passed over, with whatever spend it held. */
const DAMAGE = new Set<DiagnosticCode>([
  "invalid_json",
  "invalid_frame",
  "line_too_long",
  "adapter_failed",
  "missing_file",
])

function spanOf(records: ReadonlyArray<RootRecord | Subagent>): ReadSession["ran"] {
  const times = records.flatMap(({ startedAt, lastActivityAt }) => [startedAt || [], lastActivityAt || []].flat())
  if (times.length === 0) return null
  return { from: times.reduce((a, b) => Math.min(a, b)), to: times.reduce((a, b) => Math.max(a, b)) }
}

export async function surveySpend({ adapters, provider, filters }: Wanted, prices: PriceLookup): Promise<SpendSurvey> {
  const bar = progressBar(process.stderr)
  const hasStatus = matching({ status: filters.status, anyRun: filters.anyRun })
  const copies = new Copies()
  const problems = new Map<string, PathProblem>()
  let mayLackSome = false
  let warnings = 0

  function warnOf(problem: PathProblem): void {
    if (++warnings > SHOWN_PROBLEMS) return
    bar.clear()
    warn(problemText(problem))
  }

  function onProblem(problem: PathProblem): void {
    if (problems.has(problem.path)) return
    problems.set(problem.path, problem)
    warnOf(problem)
  }

  async function visit({ readInto, ...head }: UnreadSession): Promise<void> {
    const watch = new SpendWatch(prices, filters, head.updatedAt)
    const { rollcall } = watch
    const problemsBefore = problems.size
    let damage: PathProblem | undefined
    rollcall.onDiagnostic(({ code, file = head.path, line, message }) => {
      if (DAMAGE.has(code)) damage ??= { path: line === null ? file : `${file}:${line}`, message }
      if (code === "unlisted_child") onProblem({ path: file, message })
    })
    await readInto(rollcall)
    if (damage !== undefined && problems.size === problemsBefore) {
      warnOf({ ...damage, message: `Session ${head.id} may have spent more than is counted. ${damage.message}` })
    }
    const children = rollcall.list()
    const isBlind = rollcall.roots().some((root) => root.mayHaveUnseenChildren)
    const ran = spanOf([...rollcall.roots(), ...children])
    const session = { ...head, subagents: children.length, ran, mayLackSome: isBlind }
    mayLackSome ||= isBlind
    for (const child of children) {
      const { role, unpricedModels, usage } = child
      const shares = hasStatus(child) ? watch.sharesOf(child) : []
      const spender = {
        session,
        role,
        unpricedModels,
        shares,
        isComplete: usage.complete,
        isEstimate: needsEstimate(child),
      }
      copies.add(child, shares.length === 0 ? undefined : spender)
    }
    await rollcall.close()
  }

  await visitSessions({ ...filters, adapters, provider, onProblem, onProgress: bar.update }, visit).finally(bar.clear)
  if (warnings > SHOWN_PROBLEMS) warn(`rollcall: ${warnings - SHOWN_PROBLEMS} more such files are not shown.`)
  return { spenders: copies.spenders, problems: [...problems.values()], mayLackSome: mayLackSome || problems.size > 0 }
}
