import { isOpen, type Rollcall, type Subagent, UnknownId } from "@agent-rollcall/core"
import { admitSpawn } from "./admission.ts"
import { type Child, type Delegation, type DelegationOptions, SpawnRefused, type SpawnSpec } from "./api.ts"
import { Bracket } from "./bracket.ts"
import { faultInBudget } from "./budget.ts"
import { contextFor } from "./context.ts"
import { cancelled, Entry } from "./entry.ts"
import { Registry } from "./registry.ts"
import { Reporter } from "./reporter.ts"
import { settingsFrom } from "./settings.ts"
import { AwaitedEnd, Seat, Slots } from "./slots.ts"
import { wait } from "./wait.ts"

/** Runs children that the app starts itself, and lists them in the Rollcall's tree. */
export function createDelegation(rollcall: Rollcall, options: DelegationOptions = {}): Delegation {
  const settings = settingsFrom(options)
  const slots = new Slots(settings.concurrency)
  const registry = new Registry(rollcall)
  const reporter = new Reporter(rollcall, (id) => {
    const entry = registry.get(id)
    if (entry !== undefined) void cancelEntry(entry, "It was stopped.")
  })
  const parts = { rollcall, settings, registry, reporter }
  const bracket: Bracket = new Bracket(parts, (...run) => contextFor({ ...parts, bracket, spawn }, ...run))
  const listeners = [
    rollcall.onChange(onChange),
    rollcall.subscribe(() => {}, { onForgotten: (rootId) => registry.forget(rootId) }),
  ]
  let closing: Promise<void> | undefined

  function onChange(subagent: Subagent, formerId: string | undefined): void {
    if (formerId !== undefined) registry.rename(formerId, subagent.id)
    const entry = isOpen(subagent.status) ? undefined : registry.get(subagent.id)
    if (entry?.id !== subagent.id) return
    entry.lastSeen = subagent
    // The Rollcall was closed under it, and nobody would see its work any more.
    if (subagent.cause === "connection_lost") bracket.cancel([entry], cancelled("shutdown", "Its Rollcall was closed."))
  }

  function cancelEntry(entry: Entry, reason = "It was cancelled."): Promise<Subagent> {
    // A Stop has already noted who asked for it.
    const stoppedBy = rollcall.get(entry.id)?.stoppedBy ?? "app"
    bracket.cancel([entry], { ...cancelled("cancel_requested", String(reason)), stoppedBy })
    return entry.ended
  }

  function spawn<A>(spec: SpawnSpec<A>): Child<A> {
    if (bracket.isShuttingDown) throw new SpawnRefused("closed", "This delegation is closed.")
    const plan = admitSpawn(rollcall, settings, registry, { ...spec })
    const entry = new Entry(plan, (plan.owner ?? registry.root(plan.rootId)).account, new Seat(slots))
    bracket.open(entry)
    // The value is what `spec.work` returned, or else a runner's text.
    const end = entry.ended.then((subagent) => ({ subagent, value: entry.value as A | undefined }))
    return {
      get id() {
        return entry.id
      },
      ended: new AwaitedEnd(end, () => entry.phase !== "ended"),
      cancel: (reason) => cancelEntry(entry, reason),
    }
  }

  async function cancel(id: string, reason?: string): Promise<Subagent> {
    const entry = registry.get(id)
    if (entry !== undefined) return cancelEntry(entry, reason)
    const record = rollcall.get(id)
    if (record === undefined) throw new UnknownId(id)
    if (isOpen(record.status) || !rollcall.isSettled(id)) await rollcall.stop(id, { includeAppOwned: true })
    return rollcall.get(id) ?? record
  }

  async function shutDown(): Promise<void> {
    bracket.isShuttingDown = true
    const open = registry.open()
    bracket.cancel(open, cancelled("shutdown", "The app shut down."))
    await Promise.all(open.map(({ ended }) => ended))
    for (const stopListening of listeners) stopListening()
    reporter.close()
  }

  return {
    rollcall,
    roles: [...settings.roles.keys()],
    setBudget(rootId, budget, reserve) {
      const fault = faultInBudget(budget, reserve)
      if (fault !== undefined) throw new RangeError(fault)
      if (!registry.placeUnder(rootId).isUnderRoot) {
        throw new RangeError(`${JSON.stringify(rootId)} is a subagent. Only a root's budget can be set.`)
      }
      registry.root(rootId).account.setLimit(budget, reserve)
    },
    remaining: (id) => registry.payerAt(registry.placeUnder(id))?.remaining() ?? {},
    spawn,
    cancel,
    wait: (ids, waitOptions) => wait(parts, ids, waitOptions),
    close: () => (closing ??= shutDown()),
  }
}
