// Waiting for children. A child that waits gives up its slot, which they may need.

import { type Clock, type Rollcall, type Subagent, UnknownId } from "@agent-rollcall/core"
import type { Delegation } from "./api.ts"
import { isAmount } from "./budget.ts"
import { type Entry, findHeldUpBy } from "./entry.ts"
import type { Registry } from "./registry.ts"
import type { Reporter } from "./reporter.ts"

export interface WaitParts {
  readonly rollcall: Rollcall
  readonly registry: Registry
  readonly reporter: Reporter
}

const LONGEST_TIMER = 2 ** 31 - 1

/** A timer of any length. It holds the process, since someone awaits what it ends. Returns its cancel. */
export function after(clock: Clock, ms: number, callback: () => void): () => void {
  let cancel: () => void
  const arm = (left: number): void => {
    const ring = left > LONGEST_TIMER ? () => arm(left - LONGEST_TIMER) : callback
    cancel = clock.after(Math.min(left, LONGEST_TIMER), ring, { keepAlive: true })
  }
  arm(ms)
  return () => cancel()
}

/** Resolves with `arrival`, once the waiter has a slot again. After `cutShort` it waits for neither. */
export async function withoutSlot(
  { reporter }: WaitParts,
  waiter: Entry,
  arrival: Promise<unknown>,
  cutShort: Promise<unknown> = new Promise(() => {}),
): Promise<void> {
  const { run } = waiter
  const isAtWork = (): boolean => waiter.phase === "working" && waiter.run === run
  if (!isAtWork()) return void (await Promise.race([arrival, cutShort]))
  waiter.waits++
  waiter.seat.leave()
  reporter.waiting(waiter, true)
  reporter.flush()
  await Promise.race([arrival, cutShort])
  if (!isAtWork() || --waiter.waits > 0) return
  if (waiter.cancellation === undefined) await Promise.race([waiter.seat.take(), cutShort])
  if (!isAtWork() || waiter.waits > 0) return
  // A wait that was cut short goes on at once: the child that it gave up on may hold the only slot.
  waiter.seat.seize()
  reporter.waiting(waiter, false)
  reporter.flush()
}

export async function wait(
  parts: WaitParts,
  ...[ids, options = {}]: Parameters<Delegation["wait"]>
): Promise<Array<Subagent>> {
  const { rollcall, registry } = parts
  const { timeoutMs, waiterId, signal } = options
  if (!isAmount(timeoutMs ?? 0)) throw new RangeError(`timeoutMs must be a number of at least 0, not ${timeoutMs}.`)
  signal?.throwIfAborted()
  const targets = ids.map((id) => ({ id, entry: registry.get(id), record: rollcall.get(id) }))
  const unknown = targets.find(({ entry, record }) => entry === undefined && record === undefined)
  if (unknown !== undefined) throw new UnknownId(unknown.id)
  const waiter = waiterId === undefined ? undefined : registry.placeUnder(waiterId).owner
  const circular = findHeldUpBy(
    waiter,
    targets.flatMap(({ entry }) => entry ?? []),
  )
  if (circular !== undefined)
    throw new RangeError(`It cannot wait for ${circular.label}, which would not end before it does.`)

  const over = new AbortController()
  const end = (): void => over.abort()
  const cutShort = new Promise((resolve) => over.signal.addEventListener("abort", resolve))
  const cancelTimer = timeoutMs === undefined ? undefined : after(rollcall.clock, timeoutMs, end)
  signal?.addEventListener("abort", end)
  const isNeeded = targets.some(({ id, entry }) => (entry ? entry.phase !== "ended" : !rollcall.isSettled(id)))
  const arrival = Promise.allSettled(
    targets.map(({ id, entry }) => entry?.ended ?? rollcall.settled(id, { signal: over.signal })),
  )
  await (waiter && isNeeded ? withoutSlot(parts, waiter, arrival, cutShort) : Promise.race([arrival, cutShort]))
  cancelTimer?.()
  signal?.removeEventListener("abort", end)
  end()
  signal?.throwIfAborted()

  const recordOf = async ({ id, entry, record }: (typeof targets)[number]): Promise<Subagent> => {
    if (entry?.phase === "ended") return entry.ended
    const latest = rollcall.get(entry?.id ?? id) ?? record ?? (await entry?.ended)
    if (latest === undefined) throw new UnknownId(id)
    return latest
  }
  return Promise.all(targets.map(recordOf))
}
