// What one run of a child's work is given.

import { type Delegation, type ModelCall, SpawnRefused, type Spend, type WorkContext } from "./api.ts"
import { type Bracket, outOf, type Parts } from "./bracket.ts"
import { cancelled, type Entry } from "./entry.ts"
import type { Rung } from "./ladder.ts"
import { checkSpent, sizeOf, usdOf } from "./meter.ts"
import { outsideWork } from "./slots.ts"
import { wait, withoutSlot } from "./wait.ts"

export interface Engine extends Parts {
  readonly bracket: Bracket
  readonly spawn: Delegation["spawn"]
}

export function contextFor(
  engine: Engine,
  entry: Entry,
  rung: Rung,
  signal: AbortSignal,
  upstream: WorkContext["upstream"],
): WorkContext {
  const { rollcall, settings, reporter, bracket } = engine
  const { run, meter, account } = entry
  const hasEnded = (): boolean => entry.phase === "ended"
  const isAtWork = (): boolean => entry.phase === "working" && entry.run === run
  let isTurnOver = false

  function check(spent: Spend): void {
    try {
      checkSpent(spent)
    } catch (error) {
      meter.markIncomplete("partly_reported")
      throw error
    }
  }

  function book(spent: Spend, isOwn: boolean): void {
    if (hasEnded()) return
    check(spent)
    const model = spent.model ?? rung.model
    const request = { inputTokens: sizeOf(spent), at: rollcall.clock.now() }
    const usd = usdOf(spent, () => (model === undefined ? undefined : settings.prices(model, request)))
    if (isOwn) {
      meter.commit(run, spent, usd)
      // Left unnamed, these tokens would be priced at the next tier's model.
      const served = spent.model ?? reporter.modelUnder(entry) ?? model ?? "unknown"
      reporter.tallied(entry, { model: served, inputTokens: request.inputTokens })
    } else {
      meter.charge(spent, usd)
      if (usd) reporter.tallied(entry)
    }
    // Work that has spent its budget exactly may still return.
    const overdrawn = account.overdrawn()
    if (overdrawn !== undefined) bracket.cancel([entry], outOf(overdrawn))
    else if (usd === null && spent.usd !== null && account.isLimited("usd")) {
      const error = `Its dollar limit cannot be measured: a call came with no usd, and ${model ?? "its model"} has no price.`
      bracket.cancel([entry], cancelled("budget_exhausted", error))
    }
    reporter.flush()
  }

  function setTurnOver(isOver: boolean): void {
    if (!isAtWork() || isOver === isTurnOver) return
    isTurnOver = isOver
    entry.waits += isOver ? 1 : -1
    if (entry.waits > 0) entry.seat.leave()
    else entry.seat.seize()
    reporter.waiting(entry, entry.waits > 0)
    reporter.flush()
  }

  function beginCall(): ModelCall {
    const lacking = signal.aborted ? undefined : account.exhausted()
    if (lacking !== undefined) bracket.cancel([entry], outOf(lacking))
    signal.throwIfAborted()
    // Inside a listener, the abort is still on its way.
    if (entry.cancellation !== undefined) throw new DOMException(entry.cancellation.error, "AbortError")
    let isOpen = !hasEnded()
    if (isOpen) meter.openCall(run)
    setTurnOver(false)
    const close = (): void => {
      if (isOpen && !hasEnded()) meter.closeCall()
      isOpen = false
    }
    return {
      release: close,
      commit(spent) {
        if (!isOpen) return
        close()
        book(spent, true)
      },
    }
  }

  return {
    get id() {
      return entry.id
    },
    rootId: entry.plan.rootId,
    rollcall,
    signal,
    tier: rung.tier,
    upstream,
    remaining: () => account.remaining(),
    beginCall,
    commit: (spent) => book(spent, true),
    charge: (spent) => book(spent, false),
    markIncomplete: (reason = "partly_reported") => meter.markIncomplete(reason),
    setActivity(activity) {
      if (!isAtWork()) return
      reporter.send({
        type: "output",
        id: entry.plan.id,
        activity: activity === null ? null : String(activity),
        passive: true,
      })
      reporter.flush()
    },
    waitOnChildren: () => setTurnOver(true),
    spawn(spec) {
      if (entry.run !== run || hasEnded()) throw new SpawnRefused("parent_ended", `This run of ${entry.label} is over.`)
      const child = engine.spawn({ ...spec, parentId: entry.plan.id })
      const spawned = engine.registry.get(child.id)
      let ended: typeof child.ended | undefined
      return {
        get id() {
          return child.id
        },
        cancel: child.cancel,
        // To await a child is to wait for it, so this too gives up the slot.
        get ended() {
          if (!isAtWork() || spawned?.phase === "ended") return ended ?? child.ended
          return (ended ??= outsideWork(() => withoutSlot(engine, entry, child.ended).then(() => child.ended)))
        },
      }
    },
    wait: (ids) => wait(engine, ids, { waiterId: isAtWork() ? entry.id : undefined, signal }),
  }
}
