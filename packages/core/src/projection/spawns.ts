// Holds the calls that look as if they spawn a child against the children that were registered. So a change of a
// provider's format, which an adapter would pass in silence, gives a diagnostic.

import type { SpawnSign, Translation } from "../adapter-contract.ts"
import { BoundedMemory } from "../memory.ts"
import type { Signal } from "../signal.ts"
import { step } from "./apply.ts"
import { publish } from "./publish.ts"
import { diagnose, type State } from "./state.ts"
import type { Node, TreeLink } from "./tree.ts"

interface Call {
  readonly callerId: string | null
  readonly line: number | null
  readonly file: string | undefined
  /** By the clock. Null until the call has returned. */
  returnedAt: number | null
}

const LONGEST_QUOTED_ID = 100

const isRegistration = (signal: Signal): boolean => signal.type === "register"
const isPlaced = (node: Node | undefined): boolean =>
  node !== undefined && (node.root !== null || node.parentId !== null)

/** The spawning calls of one connection that no child accounts for yet. */
export class Spawns {
  readonly #state: State
  readonly #link: TreeLink
  readonly #open = new Map<string, Call>()
  readonly #closed: BoundedMemory
  /** Children that name no call, each of which has been taken for one. */
  readonly #matched = new WeakSet<Node>()
  /** Only a live connection has no end of its input to wait for. */
  readonly #isLive: boolean
  #cancelAlarm: (() => void) | undefined

  constructor(state: State, link: TreeLink, isLive: boolean) {
    this.#state = state
    this.#link = link
    this.#isLive = isLive
    this.#closed = new BoundedMemory(state.limits.rememberedIds)
  }

  take({ threadId, signals, spawns }: Translation, line: number | null, file: string | undefined): void {
    for (const sign of spawns ?? []) this.#note(sign, signals, { callerId: threadId, line, file, returnedAt: null })
    if (this.#open.size === 0) return
    for (const signal of signals) {
      if (signal.type !== "register") continue
      if (signal.spawnCallId) this.#close(signal.spawnCallId)
      this.#close(signal.id)
    }
    if (this.#open.size > this.#state.limits.pendingThreads) this.account("all")
    if (spawns !== undefined) this.#setAlarm()
  }

  #note({ id, state }: SpawnSign, signals: ReadonlyArray<Signal>, call: Call): void {
    if (state === "called") {
      const isKnown = this.#open.has(id) || this.#closed.get(id) !== undefined
      if (!isKnown && !isPlaced(this.#link.scope.nodes.get(id))) this.#open.set(id, call)
      return
    }
    const known = this.#open.get(id)
    if (known === undefined) return
    if (state === "refused" || signals.some(isRegistration)) this.#close(id)
    else known.returnedAt ??= this.#state.clock.now()
  }

  #close(id: string): void {
    if (this.#open.delete(id)) this.#closed.set(id, "")
  }

  /** A registration may come late, so a call that has returned is given one grace. */
  #setAlarm(): void {
    if (!this.#isLive || this.#cancelAlarm !== undefined) return
    const { clock, limits } = this.#state
    let first = Infinity
    for (const { returnedAt } of this.#open.values()) first = Math.min(first, returnedAt ?? first)
    if (first === Infinity) return
    this.#cancelAlarm = clock.after(Math.max(0, first + limits.graceMs - clock.now()), () => {
      this.#cancelAlarm = undefined
      const due = Math.max(first, clock.now() - limits.graceMs)
      this.#report(({ returnedAt }) => returnedAt !== null && returnedAt <= due)
      this.#setAlarm()
      publish(this.#state, null)
    })
  }

  /** Tells of the calls that gave no child. */
  account(which: "returned" | "all"): void {
    this.#report(({ returnedAt }) => which === "all" || returnedAt !== null)
    if (this.#open.size > 0) return
    this.#cancelAlarm?.()
    this.#cancelAlarm = undefined
  }

  #report(isDue: (call: Call) => boolean): void {
    const due = [...this.#open].filter(([, call]) => isDue(call))
    if (due.length === 0) return
    const { nodes } = this.#link.scope
    const { named, unnamed } = this.#children()
    for (const [id, call] of due) {
      this.#close(id)
      if (named.has(id) || isPlaced(nodes.get(id))) continue
      const child = unnamed.get(call.callerId)?.pop()
      if (child === undefined) this.#tell(id, call)
      else this.#matched.add(child)
    }
  }

  /** A child may have been registered before its call showed, as by its own file or an earlier connection. */
  #children() {
    const named = new Set<string>()
    const unnamed = new Map<string | null, Array<Node>>()
    for (const node of this.#link.scope.nodes.values()) {
      const { parentId, thread } = node
      if (parentId === null || this.#matched.has(node)) continue
      if (thread.details.spawnCallId !== null) named.add(thread.details.spawnCallId)
      else if (unnamed.get(parentId)?.push(node) === undefined) unnamed.set(parentId, [node])
    }
    return { named, unnamed }
  }

  #tell(id: string, { callerId, line, file, returnedAt }: Call): void {
    const { scope, mask } = this.#link
    const caller = callerId === null ? undefined : scope.nodes.get(callerId)
    noteLacking(this.#state, this.#link, caller, id)
    const named = JSON.stringify(mask(id).slice(0, LONGEST_QUOTED_ID))
    const message =
      returnedAt === null
        ? `The call ${named} may have spawned a subagent, but the input names none, so one may be missing from the tree.`
        : `The call ${named} spawned a subagent that could not be read, and is missing from the tree. Its format may be new to this release.`
    diagnose(this.#state, scope, "unlisted_child", message, line, file)
  }
}

// ---- Which threads may have children that are not listed. It is part of a thread, so it outlasts a restart.

/** What a mounted root may have hidden stays unknown once that root is forgotten, so its subagent takes the doubt over. */
export function passDoubtOn(state: State, rootId: string): void {
  const { mount, threads = [] } = state.tree.roots.get(rootId) ?? {}
  if (!mount?.home || ![...threads].some(({ thread }) => thread.facts?.hidesChildren)) return
  noteLacking(state, mount.home, mount)
  publish(state, null)
}

/** With `callId`, only until a child of that call is listed. */
export function noteLacking(state: State, link: TreeLink, node: Node | undefined, callId = ""): void {
  if (!node?.root) return
  // To change a thread would take it from the host that runs it.
  if (node.isElsewhere) node.root.isPartial = true
  else step(state, link, node, { type: "describe", lacks: callId }, { wire: null, at: null, now: null, line: null })
}
