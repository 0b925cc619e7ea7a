// The guard: it watches the tree for a child or a root that passes a cap, tells the app, and may stop it.
// It acts on what is known in memory, and on a provider's figures, which come after the tokens were spent.

import type { Guard } from "../api.ts"
import { messageOf, shown } from "../errors.ts"
import { isEnding, waitingOn } from "../lifecycle/status.ts"
import { spentOf } from "../lifecycle/tokens.ts"
import type { DiagnosticCode, GuardCap, RootRecord } from "../model.ts"
import { sumsOf } from "./roots.ts"
import type { State } from "./state.ts"
import { stop } from "./stop.ts"
import { isAppOwned, type Node, type Root } from "./tree.ts"

const CAPS: ReadonlyArray<GuardCap> = ["tokensPerChild", "tokensPerRoot", "usdPerRoot", "silentMs"]

function check(guard: Guard): void {
  if (typeof guard !== "object" || guard === null) throw new TypeError("guard takes { tokensPerChild, … }.")
  for (const [name, value] of Object.entries(guard)) {
    if (value === undefined) continue
    if (name === "action") {
      if (value === "notify" || value === "stop") continue
      throw new RangeError(`The guard's action is "notify" or "stop", not ${JSON.stringify(value)}.`)
    }
    if (!CAPS.some((cap) => cap === name)) {
      throw new RangeError(`The guard has no cap named ${name}. Its caps are ${CAPS.join(", ")}.`)
    }
    if (!Number.isFinite(value) || value < 0 || (name === "silentMs" && value === 0)) {
      const least = name === "silentMs" ? "above 0" : "of at least 0"
      throw new RangeError(`The guard's ${name} must be a number ${least}, not ${shown(value)}.`)
    }
  }
}

interface Listening {
  heardAt: number
  /** Null once the silence was told, until the child is heard again. */
  cancel: (() => void) | null
}

interface RootWatch {
  readonly told: Set<string>
  /** How many runs its tree had had when the guard's last Stop began. */
  runsAtStop: number
  openStops: number
}

class Watch {
  readonly #state: State
  readonly #guard: Guard
  readonly #action: "notify" | "stop"
  /** The run in which each child was last found past its cap. */
  readonly #overspent = new WeakMap<Node, number>()
  readonly #roots = new WeakMap<Root, RootWatch>()
  readonly #listening = new Map<Node, Listening>()

  constructor(state: State, guard: Guard) {
    this.#state = state
    this.#guard = { ...guard }
    this.#action = guard.action ?? "notify"
  }

  onChild(node: Node): void {
    const { tokensPerChild } = this.#guard
    const record = node.shown?.record
    if (record === undefined || tokensPerChild === undefined || isAppOwned(node)) return
    const spent = spentOf(record.usage)
    const told = this.#overspent.get(node)
    const isDue = told === undefined || (this.#action === "stop" && record.run > told && record.cause === null)
    if (spent <= tokensPerChild || !isDue) return
    this.#overspent.set(node, record.run)
    void this.#trip("tokensPerChild", spent, record.rootId, record.id)
  }

  onRoot({ id, state: rootState, tree: spending }: RootRecord): void {
    const { tree, overview } = this.#state
    const root = tree.roots.get(id)
    if (root === undefined) return
    const sums = sumsOf(overview.context, root)
    const watch = this.#roots.get(root) ?? { told: new Set(), runsAtStop: -1, openStops: 0 }
    this.#roots.set(root, watch)
    const isFirst = (key: string): boolean => !watch.told.has(key) && Boolean(watch.told.add(key))
    if (this.#guard.usdPerRoot !== undefined && sums.tree.hasUnpricedTokens) {
      const models = spending.unpricedModels.join(", ")
      const why = models === "" ? "no `prices` were given" : `there is no price for ${models}`
      if (isFirst(why)) {
        const what = `usdPerRoot cannot count some tokens of ${JSON.stringify(id)} until the provider bills them`
        this.#warn("unpriced_spend", `The guard's ${what}, since ${why}.`)
      }
    }
    const spent = { tokensPerRoot: spentOf(spending.usage), usdPerRoot: sums.tree.leastUsd }
    for (const cap of ["tokensPerRoot", "usdPerRoot"] as const) {
      if (spent[cap] <= (this.#guard[cap] ?? Infinity)) continue
      // A root that is past its cap is stopped each time that something in it begins to work.
      const hasBegunAgain = watch.openStops === 0 && sums.counts.runs > watch.runsAtStop
      if (!isFirst(cap) && !(this.#action === "stop" && hasBegunAgain && rootState !== "idle")) continue
      watch.runsAtStop = sums.counts.runs
      watch.openStops++
      void this.#trip(cap, spent[cap], id, null).then(() => {
        watch.openStops--
        // A Stop that only waits for tasks to end asks no run that begins meanwhile.
        const record = overview.root(id)
        if (record !== undefined) this.onRoot(record)
      })
    }
  }

  /** Called for every sign of life, so it does little. */
  heard(node: Node): void {
    const known = this.#listening.get(node)
    if (known?.cancel) known.heardAt = this.#state.clock.now()
    else this.#listen(node)
  }

  onMoved(node: Node): void {
    if (node.thread.life.end === null) return this.#listening.has(node) ? undefined : this.#listen(node)
    const known = this.#listening.get(node)
    if (known === undefined) return
    known.cancel?.()
    this.#listening.delete(node)
    // Its parent may have been waiting for it.
    if (node.shown !== null) this.heard(node.shown.parent)
  }

  #listen(node: Node): void {
    if (node.shown === null || node.thread.life.end !== null || isAppOwned(node)) return
    const listening: Listening = { heardAt: this.#state.clock.now(), cancel: null }
    this.#listening.set(node, listening)
    this.#wait(node, listening)
  }

  #wait(node: Node, listening: Listening): void {
    const { clock, tree } = this.#state
    const { silentMs = Infinity } = this.#guard
    listening.cancel = clock.after(listening.heardAt + silentMs - clock.now(), () => {
      const record = node.shown?.record
      if (record === undefined || tree.children.get(record.id) !== node || !node.link?.isAttached) {
        return void this.#listening.delete(node)
      }
      listening.heardAt = Math.max(listening.heardAt, node.link.readsSince)
      if (hasExcuse(node) || listening.heardAt > clock.now()) listening.heardAt = clock.now()
      const silence = clock.now() - listening.heardAt
      if (silence < silentMs) return this.#wait(node, listening)
      listening.cancel = null
      void this.#trip("silentMs", silence, record.rootId, record.id)
    })
  }

  /** It never rejects. */
  async #trip(cap: GuardCap, reached: number, rootId: string, subagentId: string | null): Promise<void> {
    const state = this.#state
    const action = this.#action
    const id = subagentId ?? rootId
    const limit = this.#guard[cap] ?? 0
    state.outbox.trips.send({ cap, limit, reached, rootId, subagentId, action, at: state.clock.now() })
    const stopping = action === "stop" ? stop(state, id, { includeAppOwned: true }, "guard") : undefined
    state.outbox.flush()
    const failed = (why: string) => this.#warn("request_failed", `The guard could not stop ${why}`)
    try {
      const [first] = (await stopping)?.unconfirmed ?? []
      if (first !== undefined) failed(`${JSON.stringify(first.id)}: ${first.reason}`)
    } catch (error) {
      failed(`${JSON.stringify(id)}: ${messageOf(error)}`)
    }
  }

  #warn(code: DiagnosticCode, message: string): void {
    this.#state.outbox.diagnostics.send({ code, message, provider: null, line: null })
    this.#state.outbox.flush()
  }
}

/** It waits for a person, for its background work or for a child of its own, or it is about to end. */
const hasExcuse = ({ thread, shown }: Node): boolean =>
  waitingOn(thread) !== null ||
  isEnding(thread.life) ||
  Boolean(shown?.children.some((child) => child.thread.life.end === null))

export function startGuard(state: State, guard: Guard): void {
  check(guard)
  const watch = new Watch(state, guard)
  const { outbox } = state
  if (guard.tokensPerChild !== undefined) outbox.moved.listen((node) => watch.onChild(node))
  if ((guard.tokensPerRoot ?? guard.usdPerRoot) !== undefined) outbox.roots.listen((root) => watch.onRoot(root))
  if (guard.silentMs === undefined) return
  outbox.moved.listen((node) => watch.onMoved(node))
  state.onHeard = (node) => watch.heard(node)
}
