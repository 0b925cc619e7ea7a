// What the frames that were delivered can tell of each agent. The checks ask no more of Rollcall than this.

import type { EndCause, Subagent } from "@agent-rollcall/core"
import type { Frame, Hint, News } from "../frame.ts"
import type { Agent, Call } from "../truth.ts"

export class Known {
  /** How well its parent was shown. */
  parent: "surely" | "perhaps" | null = null
  /** The id of the call that spawned it, once that was shown. */
  spawnCall: string | undefined
  /** Its first run was registered. A later run names the call that resumed it, not the one that spawned it. */
  isTiedToSpawnCall = false
  /** No frame that tells of its state was lost or out of order, so the frames tell its state exactly. */
  isWhole = true
  /** Some frame of any kind was lost or out of order. */
  hasMissed = false
  /** How often its past was read back, which may tell anything that is true. */
  readings = 0
  readonly announced = new Set<number>()
  /** A run began with nothing to tell it from the one before. */
  hasBlurredRuns = false
  /** The latest run that any frame was about. */
  latest = 0
  /** The latest run that a frame showed to be at work. */
  begun = 0
  waits = false
  /** The requests that are open. */
  requests: ReadonlyArray<string> = []
  /** By run: whether it waits for background work. */
  readonly lingers = new Map<number, boolean>()
  readonly named = new Set<number>()
  /** Runs whose key may have been shown in passing, or by a reading. */
  readonly glimpsed = new Set<number>()
  readonly reported = new Set<number>()
  /** By run: how many frames held its result or error as a chunk, or 0 if one held it whole. */
  readonly texts = new Map<number, number>()
  readonly hints: Array<Hint & { readonly run: number; readonly at: number }> = []
  readonly shown = new Set<Call>()
  readonly counted = new Set<Call>()
  /** The calls whose own figures were missed before the first one came. They may pass for a fork's inheritance. */
  countedUnseen: ReadonlyArray<Call> = []
  /** The calls whose spend the provider has sent, whether or not it was delivered. */
  readonly billed = new Set<Call>()
  readonly inputCounted = new Set<Call>()
  /** Each time that the host lost it, or gave up on it. `run` is the latest run by then. */
  readonly cutOffs: Array<{ readonly cause: EndCause; readonly run: number; readonly calls: number }> = []
  /** Since the latest cut-off, there was evidence of work that began after it. */
  isLiveAgain = false
  wasAskedToStop = false
  lookedUpAt = -Infinity
  /** It was once shown as ended before its report came. */
  wasInferred = false
  /** The record that passed the checks, while nothing has been learned since. */
  passed: Subagent | null = null
  /** The latest run that ended while a Stop's deadline was due, which waits for no grace. */
  hurriedRun = 0
}

const tellsState = ({ began, waits, lingers, hint, report }: News): boolean =>
  Boolean(began) || (waits ?? lingers ?? hint ?? report) !== undefined

export class Knowledge {
  readonly #known = new Map<Agent, Known>()
  readonly #delivered = new Set<Frame>()
  readonly #now: () => number

  constructor(now: () => number) {
    this.#now = now
  }

  of(agent: Agent): Known {
    let known = this.#known.get(agent)
    if (known === undefined) this.#known.set(agent, (known = new Known()))
    return known
  }

  /** The provider has written it. */
  written({ news }: Frame): void {
    for (const { agent, counts = [] } of news) for (const call of counts) this.of(agent).billed.add(call)
  }

  /** A repeat tells nothing new. */
  learn(frame: Frame): void {
    const isRepeat = this.#delivered.has(frame)
    this.#delivered.add(frame)
    for (const news of frame.news) {
      const known = this.of(news.agent)
      known.passed = null
      if (news.parent !== undefined && known.parent !== "surely") known.parent = news.parent
      known.spawnCall ??= news.spawnCall
      known.isTiedToSpawnCall ||= news.parent === "surely" && (news.run ?? 1) === 1
      if (news.announces !== undefined) known.announced.add(news.announces)
      if (news.run === null) continue
      if (news.text) known.texts.set(news.run, news.text === true ? 0 : (known.texts.get(news.run) ?? 0) + 1)
      if (!isRepeat) this.#learnOfRun(known, news, news.run)
    }
  }

  /** The frame will not come in its place. */
  miss(frame: Frame): void {
    if (this.#delivered.has(frame)) return
    for (const news of frame.news) {
      const known = this.of(news.agent)
      known.hasMissed ||= news.run !== null
      known.isWhole &&= !tellsState(news)
    }
  }

  cutOff(agent: Agent, cause: EndCause): void {
    const known = this.of(agent)
    known.cutOffs.push({ cause, run: agent.runs.length, calls: agent.calls.length })
    known.isLiveAgain = false
  }

  /** A provider that keeps history is read back. Once that is done, all that was so at its start is known. */
  beginReading(agents: ReadonlyArray<Agent>, history: "runs" | "messages"): () => void {
    const before = agents.map((agent) => {
      const known = this.of(agent)
      // Reading goes back to the latest run that is known.
      const runs = agent.runs.slice(Math.max(1, ...known.named) - 1).map((run) => ({ ...run }))
      return { agent, known, runs, cutOffs: known.cutOffs.length }
    })
    return () => {
      for (const { agent, known, runs, cutOffs } of before) {
        known.parent = "surely"
        known.passed = null
        const isBlurred = known.hasBlurredRuns || agent.runs.slice(0, -1).some(({ isKilled }) => isKilled)
        for (const { number, end, isKilled } of runs) {
          if (history === "runs" || !isBlurred) known.named.add(number)
          if (end === null || isKilled) continue
          known.reported.add(number)
          known.texts.set(number, 0)
        }
        known.isLiveAgain ||=
          cutOffs === known.cutOffs.length && agent.isWorking && runs.at(-1)?.number === agent.run.number
      }
    }
  }

  #learnOfRun(known: Known, news: News, run: number): void {
    known.latest = Math.max(known.latest, run)
    if (news.isHistory) Object.assign(known, { isWhole: false, readings: known.readings + 1 })
    if (news.parent === "perhaps" || news.isHistory || news.began) known.glimpsed.add(run)
    if (news.names) known.named.add(run)
    if (news.began && run > known.begun) Object.assign(known, { begun: run, waits: false, requests: [] })
    if (news.waits !== undefined) known.waits = news.waits
    if (news.waits === false) known.requests = []
    if (news.asks !== undefined) known.requests = [news.asks]
    if (news.lingers !== undefined) known.lingers.set(run, news.lingers)
    if (news.hint) known.hints.push({ ...news.hint, run, at: this.#now() })
    if (news.began && run > 1 && !known.isWhole && !known.announced.has(run)) known.hasBlurredRuns = true
    if (news.needsWhole && !known.isWhole) {
      // Two runs may now pass for one, unless the end of a connection lies between them.
      const isParted = known.cutOffs.some((cutOff) => cutOff.cause !== "stop_unconfirmed" && cutOff.run === run - 1)
      return isParted ? undefined : known.shown.clear()
    }
    if (news.report) known.reported.add(run)
    if (news.counts !== undefined && known.counted.size === 0) known.countedUnseen = news.counts.slice(0, -1)
    for (const call of news.counts ?? []) known.counted.add(call)
    for (const call of news.counts ?? news.countsInput ?? []) known.inputCounted.add(call)
    if (news.shows === undefined) return
    known.shown.add(news.shows)
    const cutOff = known.cutOffs.at(-1)
    if (news.isLive && cutOff && news.agent.calls.indexOf(news.shows) >= cutOff.calls) known.isLiveAgain = true
  }
}
