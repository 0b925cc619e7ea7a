// Each root's record: its state, its counts and its tree's spend. Nothing is summed until someone asks, and from then on
// only the threads that have changed.

import { UnknownId } from "../errors.ts"
import { billedUsdOf } from "../lifecycle/cost.ts"
import { usageOf } from "../lifecycle/spend.ts"
import { keepsBusy, resultOf, statusOf, stopperOf, waitingOn } from "../lifecycle/status.ts"
import { isOpenTask } from "../lifecycle/tasks.ts"
import type { Thread } from "../lifecycle/thread.ts"
import { boundText } from "../limits.ts"
import type { IncompleteReason, RootRecord, RootState, Spending, Turn } from "../model.ts"
import { type Spender, spenderOf, SpendSum } from "./spending.ts"
import { isAppOwned, isRoot, listedRootOf, mayLackChildren, type Node, type Root, type Tree } from "./tree.ts"

const TITLE_BYTES = 300

/** What one thread adds to its root's sums. */
interface Share {
  readonly thread: Thread
  /** Null for a thread that adds no spend: a root that has had no turn, or one whose spend a subagent bears. */
  readonly spender: Spender | null
  readonly isChild: boolean
}

/** What `mayLackChildren` says of a root, kept up to date without a walk through its tree. */
class Lacks {
  readonly #unmet = new Set<string>()
  readonly #counts = { lacked: new Map<string, number>(), listed: new Map<string, number>() }

  get isAny(): boolean {
    return this.#unmet.size > 0
  }

  add(id: string, { lacks = [], details, facts }: Thread, sign: 1 | -1): void {
    const { lacked, listed } = this.#counts
    for (const callId of lacks) this.#count(lacked, callId, sign)
    if (facts?.hidesChildren) this.#count(lacked, "", sign)
    for (const name of [id, details.spawnCallId]) if (name) this.#count(listed, name, sign)
  }

  #count(counts: Map<string, number>, key: string, sign: 1 | -1): void {
    const count = (counts.get(key) ?? 0) + sign
    if (count > 0) counts.set(key, count)
    else counts.delete(key)
    if (this.#counts.lacked.has(key) && !this.#counts.listed.has(key)) this.#unmet.add(key)
    else this.#unmet.delete(key)
  }
}

const hasHadTurn = ({ life, spend }: Thread): boolean => life.phase !== "pending" || (spend.tally ?? spend).steps > 0

const addsSpend = (node: Node, root: Root): boolean =>
  !isRoot(node) || (node.root === root && !isAppOwned(node) && hasHadTurn(node.thread))

function stateOf(thread: Thread, isChild: boolean): RootState {
  const reason = waitingOn(thread)
  if (reason === "approval" || reason === "input") return "needs_input"
  if (!keepsBusy(thread.life, isChild)) return thread.willWake === undefined ? "idle" : "monitoring"
  return reason === "background" || thread.isAmbient ? "monitoring" : "working"
}

const lastActivityOf = ({ shown, thread }: Node): number =>
  (shown === null ? thread.extras?.activeAt : shown.record.lastActivityAt) ?? 0

export class RootSums {
  readonly own = new SpendSum()
  readonly tree = new SpendSum()
  readonly states: Record<RootState, number> = { needs_input: 0, working: 0, monitoring: 0, idle: 0 }
  readonly counts = { subagents: 0, open: 0, waiting: 0, tasks: 0, runs: 0, turned: 0 }
  readonly lacks = new Lacks()
  lastActivityAt = 0
  readonly stale: Set<Node>
  record: RootRecord | undefined
  /** What listeners were last told. */
  told: RootRecord | undefined
  readonly #shares = new Map<Node, Share>()

  constructor(nodes: Iterable<Node>) {
    this.stale = new Set(nodes)
  }

  update(root: Root): void {
    for (const node of this.stale) {
      const before = this.#shares.get(node)
      if (before !== undefined) this.#add(node, before, -1)
      const isClosed = node.root !== root && isRoot(node) && node.scope.nodes.get(node.id) !== node
      if (listedRootOf(node) !== root || isClosed) {
        this.#shares.delete(node)
        continue
      }
      const spender = addsSpend(node, root) ? spenderOf(node, (above) => this.#shares.get(above)?.spender) : null
      const share = { thread: node.thread, spender, isChild: !isRoot(node) }
      this.#shares.set(node, share)
      this.#add(node, share, 1)
      this.lastActivityAt = Math.max(this.lastActivityAt, lastActivityOf(node))
    }
    this.stale.clear()
  }

  #add({ id }: Node, { thread, spender, isChild }: Share, sign: 1 | -1): void {
    const { counts } = this
    const state = stateOf(thread, isChild)
    this.states[state] += sign
    counts.tasks += sign * (thread.extras?.tasks?.filter(isOpenTask).length ?? 0)
    if (thread.life.phase !== "pending") counts.runs += sign * thread.life.run
    this.lacks.add(id, thread, sign)
    if (spender !== null) this.tree.add(thread, spender, sign)
    if (spender?.role === "root") {
      this.own.add(thread, spender, sign)
      counts.turned += sign
    }
    if (!isChild) return
    counts.subagents += sign
    if (thread.life.end === null) counts.open += sign
    if (state === "needs_input") counts.waiting += sign
  }
}

/** What the records are made from, besides the threads. */
export interface RootContext {
  readonly tree: Tree
  readonly isLoading: (root: Root) => boolean
  /** Made when a root's record is first asked for. */
  readonly sums: WeakMap<Root, RootSums>
}

export function turnOf({ id: threadId, scope, thread }: Node, { id: rootId }: Root): Turn {
  const { life, spend, willWake } = thread
  const { end } = life
  const stoppedBy = end && stopperOf(thread)
  const turn = {
    id: life.key,
    rootId,
    threadId,
    provider: scope.provider,
    status: statusOf(thread),
    cause: end?.cause ?? null,
    result: end && resultOf(life, end.status),
    error: end && life.error,
    usage: Object.freeze(usageOf(spend, life)),
    steps: (spend.tally ?? spend).steps,
    treeCostUsd: billedUsdOf(thread),
    ...(stoppedBy && { stoppedBy }),
  }
  return willWake === undefined ? turn : { ...turn, willWake }
}

/** Of several threads under one id: one that is at work, or else the latest that has had a turn. */
function leadOf({ threads }: Root): Node | undefined {
  const all = [...threads]
  const turned = all.filter((node) => !isAppOwned(node) && hasHadTurn(node.thread))
  return (
    turned.findLast(({ thread }) => thread.life.end === null) ??
    turned.at(-1) ??
    all.findLast((node) => !isAppOwned(node)) ??
    all[0]
  )
}

function nodesOf(tree: Tree, root: Root): Array<Node> {
  const mounted = root.hasMounts ? [...tree.roots.values()].filter(({ mount }) => mount?.root === root) : []
  return [root, ...mounted].flatMap(({ threads }) => [...threads]).concat(tree.nodesUnder(root.id))
}

export function sumsOf(context: RootContext, root: Root): RootSums {
  const sums = context.sums.get(root) ?? new RootSums(nodesOf(context.tree, root))
  context.sums.set(root, sums)
  sums.update(root)
  return sums
}

/** Undefined for a root of `createRootUnder`, which is part of a subagent. */
export function recordOfRoot(context: RootContext, root: Root): RootRecord | undefined {
  const { isLoading } = context
  const lead = root.mount === undefined ? leadOf(root) : undefined
  if (lead === undefined) return undefined
  const sums = sumsOf(context, root)
  const { states, counts } = sums
  const threads = [...root.threads].map(({ thread }) => thread)
  const firstOf = <A>(read: (thread: Thread) => A | null | undefined, among = threads): A | null =>
    among.map(read).find((value) => value !== null && value !== undefined) ?? null
  const leadFirst = [lead.thread, ...threads]
  const isPartial = root.isPartial || isLoading(root)
  // A root that was resumed, or joined late, has spent what nobody has told.
  const ownGap: IncompleteReason | null =
    counts.turned === 0 && !isAppOwned(lead) ? "not_reported" : isPartial ? "partly_reported" : null
  const treeGap = ownGap ?? (sums.lacks.isAny ? "partly_reported" : null)
  const isMonitoring = states.monitoring + counts.tasks > 0
  const record: RootRecord = {
    id: root.id,
    provider: lead.scope.provider,
    threadId: lead.id,
    state:
      states.needs_input > 0 ? "needs_input" : states.working > 0 ? "working" : isMonitoring ? "monitoring" : "idle",
    title: boundText(
      firstOf(({ facts }) => facts?.title, leadFirst) ?? firstOf(({ details }) => details.prompt),
      TITLE_BYTES,
    ),
    cwd: firstOf(({ facts }) => facts?.cwd, leadFirst),
    model: firstOf(({ details }) => details.model, leadFirst),
    turn: hasHadTurn(lead.thread) ? turnOf(lead, root) : null,
    subagentCount: counts.subagents,
    openCount: counts.open,
    waitingCount: counts.waiting,
    taskCount: counts.tasks,
    ...sums.own.total(ownGap, false),
    tree: sums.tree.total(treeGap),
    startedAt: firstOf(({ life }) => life.startedAt),
    lastActivityAt: sums.lastActivityAt || null,
    appData: firstOf(({ extras }) => extras?.appData),
    ...(sums.lacks.isAny && { mayHaveUnseenChildren: true }),
  }
  if (sums.record === undefined || !isAlike(sums.record, record)) sums.record = Object.freeze(record)
  return sums.record
}

function isAlike(a: unknown, b: unknown): boolean {
  if (a === b) return true
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false
  if (Array.isArray(a) !== Array.isArray(b)) return false
  const [ofA, ofB]: [Record<string, unknown>, Record<string, unknown>] = [Object(a), Object(b)]
  const [keys, others] = [Object.keys(a), Object.keys(b)]
  return keys.length === others.length && keys.every((key, n) => key === others[n] && isAlike(ofA[key], ofB[key]))
}

export function spendingOf(context: RootContext, id: string): Spending {
  const { tree, isLoading } = context
  const root = tree.rootOf(id)
  if (root === undefined) throw new UnknownId(id)
  const record = root.id === id ? recordOfRoot(context, root) : undefined
  if (record !== undefined) return record.tree
  const sum = new SpendSum()
  const spenders = new Map<Node, Spender>()
  for (const node of tree.nodesUnder(id)) {
    const spender = spenderOf(node, (above) => spenders.get(above))
    spenders.set(node, spender)
    sum.add(node.thread, spender)
  }
  return sum.total(isLoading(root) || mayLackChildren(tree, id) ? "partly_reported" : null)
}
