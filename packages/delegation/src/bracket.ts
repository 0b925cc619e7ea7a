// The bracket: the only place where a child starts and ends. Changes spread through a work list, never by recursion.

import { messageOf } from "@agent-rollcall/core/adapter"
import type { WorkContext } from "./api.ts"
import type { Unit } from "./budget.ts"
import {
  type Cancellation,
  cancelled,
  dependencyFailureOf,
  type Entry,
  link,
  type Returned,
  unlink,
  type WorkOutcome,
} from "./entry.ts"
import type { Rung } from "./ladder.ts"
import type { Settings } from "./settings.ts"
import { asWork } from "./slots.ts"
import { after, type WaitParts, withoutSlot } from "./wait.ts"

export interface Parts extends WaitParts {
  readonly settings: Settings
}

type ContextFor = (entry: Entry, rung: Rung, signal: AbortSignal, upstream: WorkContext["upstream"]) => WorkContext

export const outOf = (unit: Unit): Cancellation => cancelled("budget_exhausted", `Its budget of ${unit} is spent.`)

export class Bracket {
  isShuttingDown = false
  readonly #parts: Parts
  readonly #contextFor: ContextFor
  readonly #due: Array<Entry> = []

  constructor(parts: Parts, contextFor: ContextFor) {
    this.#parts = parts
    this.#contextFor = contextFor
  }

  open(entry: Entry): void {
    const { registry, reporter } = this.#parts
    const { spec, upstream } = entry.plan
    const predecessors = registry.openUnderKey(spec.parentId, spec.key)
    registry.add(entry)
    link(entry, predecessors)
    reporter.registered(entry)
    this.#mark(predecessors, cancelled("superseded", `It was superseded by ${entry.label}.`))
    const failure = upstream.map(dependencyFailureOf).find((found) => found !== undefined)
    if (failure !== undefined) this.#mark([entry], failure)
    this.#advance(entry)
  }

  cancel(entries: Iterable<Entry>, cancellation: Cancellation): void {
    this.#mark(entries, cancellation)
    this.#advance()
  }

  /** Marks them and all that they own before any ends, so that none is taken for a failed dependency. */
  #mark(entries: Iterable<Entry>, cancellation: Cancellation): void {
    const marks = Array.from(entries, (entry): [Entry, Cancellation] => [entry, cancellation])
    for (const [entry, mark] of marks) {
      if (entry.phase === "ended" || entry.cancellation !== undefined) continue
      entry.cancellation = mark
      this.#due.push(entry)
      if (entry.phase !== "working") entry.phase = "closing"
      if (entry.controller !== undefined) this.#abort(entry, mark.error)
      const cause = mark.cause === "shutdown" ? "shutdown" : "cancel_requested"
      for (const child of entry.children) {
        const error = `It worked under ${entry.label}, which was cancelled (${mark.cause}).`
        marks.push([child, { ...cancelled(cause, error), stoppedBy: mark.stoppedBy }])
      }
    }
  }

  #abort(entry: Entry, reason: string): void {
    const { rollcall, settings, reporter } = this.#parts
    const { controller } = entry
    reporter.later(() => controller?.abort(new DOMException(reason, "AbortError")))
    const giveUp = (): void => {
      if (entry.phase === "working") {
        entry.meter.markIncomplete("call_abandoned")
        entry.phase = "closing"
      }
      this.#isHeldByNatives(entry)
      entry.natives = "left"
      this.#advance(entry)
    }
    entry.timers.push(after(rollcall.clock, settings.cancelDeadlineMs, giveUp))
  }

  #advance(entry?: Entry): void {
    if (entry !== undefined) this.#due.push(entry)
    for (const due of this.#due) {
      if (due.phase === "held") this.#release(due)
      else if (due.phase === "closing") this.#close(due)
    }
    this.#due.length = 0
    this.#parts.reporter.flush()
  }

  #release(entry: Entry): void {
    // What a predecessor or a dependency did not spend may be needed for this budget.
    if (entry.openPredecessors > 0 || entry.openUpstream > 0) return
    const { budget, reserve } = entry.plan.spec
    const refusal = entry.account.carve(budget, reserve)
    if (refusal !== undefined) return this.#mark([entry], cancelled("budget_exhausted", refusal))
    void this.#run(entry, 1)
  }

  async #run(entry: Entry, run: number): Promise<void> {
    const { rollcall, reporter } = this.#parts
    const { spec, ladder } = entry.plan
    const isWanted = (): boolean => entry.phase === "queued"
    entry.phase = "queued"
    await entry.seat.take()
    const upstream = []
    for (const { ended, value } of entry.plan.upstream) upstream.push({ subagent: await ended, value })
    const rung = ladder[run - 1]
    if (!isWanted() || rung === undefined) return
    if (rollcall.get(entry.id) === undefined) {
      return this.cancel([entry], cancelled("shutdown", "Its Rollcall is closed, or has a root with this id."))
    }
    const lacking = entry.account.exhausted()
    if (lacking !== undefined) return this.cancel([entry], outOf(lacking))
    if (run === 1) {
      if (spec.timeoutMs !== undefined) {
        const timeout = cancelled("timeout", `It did not end within ${spec.timeoutMs} ms.`)
        entry.timers.push(after(rollcall.clock, spec.timeoutMs, () => this.cancel([entry], timeout)))
      }
      entry.run = 1
      reporter.runBegan(entry)
      reporter.flush()
      // A listener may have cancelled it.
      if (!isWanted()) return
    }
    entry.phase = "working"
    entry.controller = new AbortController()
    entry.meter.beginRun()
    try {
      const context = this.#contextFor(entry, rung, entry.controller.signal, upstream)
      const waiter = async (end: Promise<unknown>) =>
        entry.run === run ? withoutSlot(this.#parts, entry, end) : undefined
      const value = await asWork(waiter, () => rung.work(context))
      this.#onReturned(entry, { status: "completed", value })
    } catch (error) {
      this.#onReturned(entry, { status: "failed", error: messageOf(error) || "The work failed with no message." })
    }
  }

  #onReturned(entry: Entry, returned: Returned): void {
    if (entry.phase !== "working") return
    const { reporter } = this.#parts
    const { controller } = entry
    entry.phase = "closing"
    entry.returned = returned
    if (returned.status === "failed") {
      this.#mark(entry.children, cancelled("cancel_requested", `It worked under ${entry.label}, which failed.`))
      reporter.later(() => controller?.abort(new DOMException("This run has failed.", "AbortError")))
    }
    this.#advance(entry)
  }

  #close(entry: Entry): void {
    const { reporter } = this.#parts
    const outcome = entry.cancellation ?? entry.returned
    if (outcome === undefined) return
    const climbs = outcome.status === "failed" && entry.run < entry.plan.ladder.length
    if (!climbs) entry.seat.leave()
    if (this.#isHeldByNatives(entry) || entry.children.size > 0) {
      if (entry.run > 0) reporter.waiting(entry, true)
      return
    }
    if (!climbs) return this.#end(entry, outcome)
    reporter.runEnded(entry, outcome)
    entry.run++
    entry.returned = undefined
    entry.natives = "unchecked"
    entry.waits = 0
    reporter.runBegan(entry)
    void this.#run(entry, entry.run)
  }

  /** A provider's own children that the work left behind are awaited after a success, and otherwise stopped. */
  #isHeldByNatives(entry: Entry): boolean {
    const { rollcall, reporter } = this.#parts
    if (entry.natives === "left") return false
    if (entry.natives === "stopping") return true
    const busy = rollcall.children(entry.id).filter(({ id, origin }) => origin !== "app" && !rollcall.isSettled(id))
    if (busy.length === 0) return false
    const duty = (entry.cancellation ?? entry.returned)?.status === "completed" ? "awaited" : "stopping"
    if (entry.natives === duty) return true
    entry.natives = duty
    const seeTo = (id: string) =>
      reporter.guard("request_failed", `Ending ${id}`, () =>
        duty === "awaited" ? rollcall.settled(id) : rollcall.stop(id),
      )
    reporter.later(async () => {
      await Promise.all(busy.map(({ id }) => seeTo(id)))
      if (entry.natives === duty) entry.natives = duty === "awaited" ? "unchecked" : "left"
      this.#advance(entry)
    })
    return true
  }

  #end(entry: Entry, outcome: WorkOutcome): void {
    const { registry, reporter } = this.#parts
    entry.phase = "ended"
    entry.outcome = outcome
    for (const cancel of entry.timers.splice(0)) cancel()
    entry.meter.abandonCalls()
    entry.account.close()
    reporter.runEnded(entry, outcome)
    reporter.later(() => void this.#tell(entry, outcome))

    registry.noteEnded(entry)
    const { dependents, successors } = unlink(entry)
    const failure = dependencyFailureOf(entry)
    if (failure !== undefined) this.#mark(dependents, failure)
    for (const waiting of [...dependents, ...successors]) this.#due.push(waiting)
    const { owner } = entry.plan
    if (owner?.children.size === 0) this.#due.push(owner)
  }

  async #tell(entry: Entry, outcome: WorkOutcome): Promise<void> {
    const { settings, reporter } = this.#parts
    const { onEnd, parentId } = entry.plan.spec
    const subagent = reporter.lastRecord(entry, outcome)
    // The app's callbacks run outside the engine's own work.
    await Promise.resolve()
    entry.resolve(subagent)
    if (onEnd) void reporter.guard("listener_failed", `The onEnd of ${entry.label}`, () => onEnd(subagent))
    if (this.isShuttingDown || entry.cancellation?.cause === "shutdown") return
    void reporter.guard("listener_failed", "notifyParent", () => settings.notifyParent?.(parentId, subagent))
  }
}
