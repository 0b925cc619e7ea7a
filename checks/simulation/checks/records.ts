// Holds each record to the truth, as far as the delivered frames can tell it.

import {
  type EndCause,
  type EndStatus,
  isOpen,
  type Rollcall,
  type Subagent,
  type SubagentEvent,
} from "@agent-rollcall/core"
import type { Context } from "../context.ts"
import { type Agent, spendOf } from "../truth.ts"
import type { Known } from "./knowledge.ts"
import { PROMISED } from "./promised.ts"
import { isSameButUnable } from "./events.ts"

/** The table under rule 6. */
const CUT_OFFS: Partial<Record<EndCause, EndStatus>> = {
  stop_unconfirmed: "interrupted",
  process_exited: "interrupted",
  connection_lost: "unknown",
  host_restarted: "cancelled",
}

interface Case {
  readonly agent: Agent
  readonly known: Known
  readonly record: Subagent
  readonly now: number
  /** `fact` is counted, to show how often the frames could tell it. */
  readonly expect: (fact: string, holds: boolean) => void
}

function checkRun({ known, record, expect }: Case): void {
  const least = Math.max(1, known.named.size, known.isWhole ? known.begun : 0)
  const most = Math.max(1, known.isWhole ? known.begun : known.latest)
  expect(least === most ? "run, exactly" : "run, within bounds", least <= record.run && record.run <= most)
}

function checkUsage({ agent, known, record: { usage, provider, run }, expect }: Case): void {
  const spent = spendOf(agent.calls)
  expect("usage is not overstated", usage.inputTokens <= spent.inputTokens && usage.outputTokens <= spent.outputTokens)
  if (known.inputCounted.size > 0) {
    const hasInput = usage.inputTokens >= spendOf(known.inputCounted).inputTokens
    expect("usage has every figure", hasInput && usage.outputTokens >= spendOf(known.counted).outputTokens)
  }
  // Claude never says that a figure is final.
  const isAllTold = known.isWhole && !known.hasMissed && known.cutOffs.length === 0 && known.lingers.size === 0
  const wentWell = known.counted.size === agent.calls.length && agent.runs.every(({ end }) => end === "completed")
  if (isAllTold && wentWell && !known.wasInferred && known.reported.has(agent.runs.length) && provider !== "claude") {
    expect("usage is complete when it is known", usage.complete)
  }
  if (!usage.complete) return
  // A call that no frame showed cannot be missed. When all were shown, these two bounds meet.
  const lastRun = Math.max(run, ...known.named)
  const calls = [...known.shown].filter((call) => call.run <= lastRun)
  const shown = spendOf(calls)
  const covers = usage.inputTokens >= shown.inputTokens && usage.outputTokens >= shown.outputTokens
  expect(calls.length === agent.calls.length ? "complete usage is exact" : "complete usage has each call shown", covers)
}

function checkReport({ agent, known, record, expect }: Case, number: number): void {
  const run = agent.runs[number - 1]
  expect("status and cause, as reported", record.status === run?.end && record.cause === "reported")
  const chunks = known.texts.get(number)
  if (chunks === undefined || run === undefined) return
  if (run.end === "completed") expect("result", record.result === run.text.repeat(Math.max(1, chunks)))
  if (run.end === "failed") expect("error", record.error?.includes(run.text) ?? false)
}

/** Whatever was lost, an end needs a reason. */
function checkGrounds({ agent, known, record: { status, cause, run, result }, expect }: Case): void {
  if (cause === null) return
  const candidates = agent.runs.slice(run - 1, known.latest)
  if (result !== null && status === "completed") {
    expect(
      "a result is the child's own",
      agent.runs.some(({ text }) => result.startsWith(text)),
    )
  }
  if (cause === "reported")
    return expect(
      "a reported end is true",
      candidates.some(({ end }) => end === status),
    )
  if (cause in CUT_OFFS) {
    return expect(
      "a cut-off took place",
      CUT_OFFS[cause] === status && known.cutOffs.some((one) => one.cause === cause),
    )
  }
  const isHinted = known.hints.some((hint) => hint.cause === cause) || known.lingers.size > 0
  expect("an inferred end was hinted at", isHinted || known.readings > 0)
}

/** Every frame of state came in its place, so status is known at each moment. */
function checkWhole(given: Case): void {
  const { known, record, now, expect } = given
  const run = known.begun
  if (known.cutOffs.some((cutOff) => cutOff.run >= run)) return
  if (known.lingers.get(run)) return expect("status, waiting on background work", record.waitingOn === "background")
  if (known.lingers.has(run)) return
  const hints = known.hints.filter((hint) => hint.run === run && hint.cause !== "hearsay")
  const [first] = hints
  if (first === undefined) {
    const status = run === 0 ? "pending" : known.waits ? "waiting" : "running"
    return expect("status, while open", record.status === status || (run === 0 && record.status === "running"))
  }
  const isInGrace = now < first.at + PROMISED.graceMs && known.hurriedRun !== run
  if (isInGrace) return expect("a hint is held for the grace", isOpen(record.status))
  const fits = ({ cause, status }: typeof first): boolean =>
    cause === record.cause && (status === record.status || (known.wasAskedToStop && record.status === "interrupted"))
  expect("status and cause, as hinted", hints.some(fits))
}

function checkStatus(given: Case): void {
  const { agent, known, record, expect } = given
  const run = known.isWhole ? known.begun : known.latest
  checkGrounds(given)
  const mayHaveLingered = known.lingers.has(run) || (!known.isWhole && known.lingers.size > 0)
  if (known.reported.has(run) && !mayHaveLingered) return checkReport(given, run)
  if (known.isWhole) checkWhole(given)
  if (agent.runs[run - 1]?.end !== null || !(known.isWhole || known.named.has(run))) return
  if (known.cutOffs.length === 0) expect("a child at work is open", isOpen(record.status))
  else if (known.isLiveAgain) expect("work reopens a child that was cut off", isOpen(record.status))
}

/** `isFinal` counts what was checked, so that each child counts once. */
export function checkRecords(
  context: Context,
  agents: ReadonlyArray<Agent>,
  rollcall: Rollcall,
  isFinal = false,
): void {
  const { knowledge } = context
  const isShown = (agent: Agent, levels: ReadonlyArray<Known["parent"]>): boolean =>
    agent.parent === null || (levels.includes(knowledge.of(agent).parent) && isShown(agent.parent, levels))
  const list = rollcall.list()
  let listed = 0
  for (const agent of agents) {
    if (agent.parent === null) continue
    const record = rollcall.get(agent.id)
    const known = knowledge.of(agent)
    if (record !== undefined) listed++
    if (record === known.passed && !isFinal) continue
    const expect = (fact: string, holds: boolean): void => {
      if (isFinal) context.count(`children checked: ${fact}`)
      if (!holds)
        context.fail(fact, `${agent.name} is ${JSON.stringify(record)}\nIn truth: ${JSON.stringify(agent.runs)}`)
    }
    if (isShown(agent, ["surely"])) expect("listed, since it registered", record !== undefined)
    else if (!isShown(agent, ["surely", "perhaps"]))
      expect("not listed, since it never registered", record === undefined)
    if (record === undefined) continue
    const parentId = agent.parent === agent.root ? null : agent.parent.id
    expect("parent and root", record.parentId === parentId && record.rootId === agent.root.id)
    const given = { agent, known, record, now: context.time.now(), expect }
    checkRun(given)
    checkUsage(given)
    checkStatus(given)
    // Time alone ends a grace.
    if (!isOpen(record.status) || known.hints.length === 0) known.passed = record
  }
  if (listed < list.length) context.fail("a root or a stranger is never listed", JSON.stringify(list))
}

/** Rule 8. */
export function checkAbandoned(context: Context, agent: Agent, { subagent, abandoned }: SubagentEvent): void {
  const { isWhole, begun, cutOffs, requests } = context.knowledge.of(agent)
  if (subagent.waitingOn !== null || subagent.activity !== null) context.fail("an ended child does nothing", agent.name)
  if (!isWhole || cutOffs.some(({ run }) => run >= begun) || requests.length === 0) return
  context.count("events: ended with a request open")
  if (abandoned?.requests.join() !== requests.join()) context.fail("an end names its open requests", agent.name)
}

/** Rule 6, between the lists from before and after the host lost these agents. */
export function checkCutOff(
  context: Context,
  agents: ReadonlyArray<Agent>,
  cause: EndCause,
  [before, after]: readonly [ReadonlyArray<Subagent>, ReadonlyArray<Subagent>],
): void {
  for (const [index, was] of before.entries()) {
    const record = after[index]
    const agent = agents.find(({ id }) => id === was.id)
    const fail = (promise: string): void => context.fail(promise, JSON.stringify(record))
    if (agent === undefined || !isOpen(was.status)) {
      // Any event brings the time of last activity up to date.
      const lastActivityAt = record?.lastActivityAt ?? null
      const isUnable = agent !== undefined && isSameButUnable(record, { ...was, lastActivityAt })
      if (record !== was && !isUnable) fail("a cut-off changes only the open children of its connection")
      continue
    }
    if (record === undefined || isOpen(record.status)) fail("nothing is open after the end")
    const { hints, readings, lingers, isWhole, begun } = context.knowledge.of(agent)
    const isHinted = hints.some(({ run }) => !isWhole || run === begun)
    if (isHinted || readings > 0 || lingers.size > 0) continue
    context.count(`cut-offs checked: ${cause}`)
    if (record?.cause !== cause) fail("a cut-off gives its cause")
  }
}
