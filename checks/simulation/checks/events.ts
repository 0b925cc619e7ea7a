// The promises that events make, whatever the truth is.

import { isDeepStrictEqual } from "node:util"
import { isOpen, type Subagent, type SubagentEvent } from "@agent-rollcall/core"
import type { Context } from "../context.ts"

/** The app knows why it ended a child of its own. */
const CANCELS = new Set<Subagent["cause"]>(["cancel_requested", "budget_exhausted", "shutdown"])

export function typeOfChange(before: Subagent | undefined, after: Subagent): SubagentEvent["type"] {
  const wasOpen = before !== undefined && isOpen(before.status)
  return wasOpen === isOpen(after.status) ? "updated" : wasOpen ? "ended" : "started"
}

/** Nothing can be asked of a child whose connection is gone. */
export const isSameButUnable = (record: Subagent | undefined, before: Subagent | undefined): boolean =>
  isDeepStrictEqual(record, { ...before, can: { stop: false, send: false } })

/** It outlives a restart of the host, as a subscriber in a browser would. */
export class EventCheck {
  readonly #context: Context
  readonly #folded = new Map<string, Subagent>()
  #seq = 0
  /** The list that was last found to agree, while no event has come since. */
  #agreed: ReadonlyArray<Subagent> | null = null

  constructor(context: Context) {
    this.#context = context
  }

  /** `isTakeover`: another host wrote the event before it. What can be asked of a child is each host's own news. */
  onEvent({ seq, type, subagent: after }: SubagentEvent, isTakeover = false): void {
    const context = this.#context
    const before = this.#folded.get(after.id)
    const fail = (promise: string): void => context.fail(promise, `event ${seq}`)
    const { name, id, status, cause, run, usage } = after
    context.log?.(`      ${seq} ${type} ${id} (${name}) ${status} ${cause ?? ""} run ${run}, ${JSON.stringify(usage)}`)
    context.count(`events: ${type}`)
    if (type === "ended") context.count(`ends: ${cause}`)

    if (seq <= this.#seq) fail("seq rises")
    if (type !== typeOfChange(before, after) || (before === undefined && type !== "started"))
      fail("started and ended alternate")
    if (after.parentId !== null && !this.#folded.has(after.parentId)) fail("a parent is announced before its child")
    if (isOpen(status) !== (cause === null)) fail("an end, and only an end, has a cause")
    const isOwnWord = cause === "reported" || (after.origin === "app" && CANCELS.has(cause))
    if (after.inferred !== (cause !== null && !isOwnWord)) fail("an end says whether it is inferred")
    const isOwnAbility = isTakeover && after.can.send && isDeepStrictEqual(before, after)
    if (before !== undefined && !isOwnAbility) this.#compare(before, after, fail)
    this.#seq = seq
    this.#agreed = null
    this.#folded.set(id, after)
  }

  /** It was pruned, so it may start afresh. */
  forget(id: string): void {
    this.#folded.delete(id)
  }

  #compare(before: Subagent, after: Subagent, fail: (promise: string) => void): void {
    if (after.run < before.run) fail("the run never goes back")
    const isSameRun = after.run === before.run
    if (
      isSameRun &&
      after.status === before.status &&
      after.activity === before.activity &&
      after.steps === before.steps &&
      isDeepStrictEqual(before, after)
    )
      fail("no event without a change")
    if (before.inferred && isSameRun && after.cause === "reported")
      this.#context.count("events: inferred end corrected")
    if (before.inferred && isSameRun && isOpen(after.status)) this.#context.count("events: inferred end reopened")
    if (before.cause !== "reported" || !isSameRun) return
    if (before.status === "completed" && after.waitingOn === "background")
      return this.#context.count("events: lingered")
    if (after.status !== before.status || after.cause !== "reported")
      fail("a reported end never changes within its run")
  }

  /** Records keep their identity, except across a restore. */
  compareWith(list: ReadonlyArray<Subagent>, isRestored = false): void {
    if (list === this.#agreed) return
    this.#agreed = list
    const folded = this.#folded.values()
    const isSame = isRestored ? isSameButUnable : Object.is
    if (list.length !== this.#folded.size || !list.every((record) => isSame(record, folded.next().value))) {
      this.#context.fail(
        isRestored ? "a restore changes no record" : "the events add up to list()",
        JSON.stringify(list),
      )
    }
    if (isRestored) for (const record of list) this.#folded.set(record.id, record)
  }
}
