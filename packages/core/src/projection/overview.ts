// The records of roots and of background tasks, and the news of them. They are made only for an app that asks.

import type { Filter } from "../api.ts"
import { isInferred } from "../lifecycle/status.ts"
import type { TaskState } from "../lifecycle/thread.ts"
import type { RootRecord, Task } from "../model.ts"
import type { Outbox } from "./outbox.ts"
import { recordOfRoot, type RootContext } from "./roots.ts"
import { abilities, asListed, listedRootOf, matcherOf, type Node, type Root } from "./tree.ts"

export class Overview {
  readonly context: RootContext
  readonly #outbox: Outbox
  readonly #changedRoots = new Set<Root>()
  /** Each thread that has tasks, with their records as listeners were last told them. */
  readonly #owners = new Map<Node, ReadonlyArray<Task>>()
  readonly #changedOwners = new Set<Node>()
  readonly #records = new WeakMap<TaskState, Task>()
  /** Most of an owner's changes are not to its tasks. */
  readonly #lists = new WeakMap<ReadonlyArray<TaskState>, { canAsk: boolean; records: ReadonlyArray<Task> }>()

  constructor(context: RootContext, outbox: Outbox) {
    this.context = context
    this.#outbox = outbox
  }

  /** A thread has changed, or is about to leave its root. */
  note(node: Node): void {
    const root = listedRootOf(node)
    if (root === null) return
    this.context.sums.get(root)?.stale.add(node)
    if (this.#outbox.roots.isHeard) this.#changedRoots.add(root)
    if (node.thread.extras?.tasks !== undefined) this.#changedOwners.add(node)
  }

  /** Something of a root has changed that is in none of its threads. */
  noteRoot(root: Root): void {
    if (this.#outbox.roots.isHeard) this.#changedRoots.add(root)
  }

  forget(node: Node): void {
    this.note(node)
    this.#owners.delete(node)
    this.#changedOwners.delete(node)
  }

  /** Sends what has changed since the last call. */
  publish(): void {
    if (this.#changedOwners.size > 0) this.#publishTasks()
    if (this.#changedRoots.size === 0) return
    for (const root of this.#changedRoots) {
      const record = this.context.tree.roots.get(root.id) === root ? recordOfRoot(this.context, root) : undefined
      const sums = this.context.sums.get(root)
      if (record === undefined || sums === undefined || record === sums.told) continue
      sums.told = record
      this.#outbox.roots.send(record)
    }
    this.#changedRoots.clear()
  }

  #publishTasks(): void {
    for (const owner of this.#changedOwners) {
      const before = this.#owners.get(owner) ?? []
      const tasks = this.#tasksOf(owner)
      if (tasks === before) continue
      this.#owners.set(owner, tasks)
      if (!this.#outbox.tasks.isHeard) continue
      const told = new Set(before)
      for (const task of tasks) if (!told.has(task)) this.#outbox.tasks.send(task)
    }
    this.#changedOwners.clear()
  }

  root(id: string): RootRecord | undefined {
    const root = this.context.tree.roots.get(id)
    return root && recordOfRoot(this.context, root)
  }

  roots(): ReadonlyArray<RootRecord> {
    return [...this.context.tree.roots.values()].flatMap((root) => recordOfRoot(this.context, root) ?? [])
  }

  tasks(filter: Filter = {}): ReadonlyArray<Task> {
    const owners = asListed(this.#allOwners()).filter(
      (owner) => filter.rootId === undefined || listedRootOf(owner)?.id === filter.rootId,
    )
    const tasks = owners.flatMap((owner) => this.#tasksOf(owner)).filter(matcherOf(filter))
    return tasks.sort((a, b) => (a.startedAt ?? a.endedAt ?? 0) - (b.startedAt ?? b.endedAt ?? 0))
  }

  /** The owner of the task with this public id, and the provider's id of it. */
  findTask(id: string): { readonly owner: Node; readonly taskId: string } | undefined {
    for (const owner of this.#allOwners()) {
      const task = owner.thread.extras?.tasks?.find((each) => owner.scope.prefix + each.id === id)
      if (task !== undefined && owner.root !== null) return { owner, taskId: task.id }
    }
    return undefined
  }

  #allOwners(): Iterable<Node> {
    return new Set([...this.#owners.keys(), ...this.#changedOwners])
  }

  #tasksOf(owner: Node): ReadonlyArray<Task> {
    const rootId = listedRootOf(owner)?.id
    if (rootId === undefined) return []
    const ownerId = (owner.shown ?? owner.root?.mount?.shown)?.record.id ?? rootId
    const canAsk = Boolean(owner.home?.isAttached && owner.home.control?.stopTask)
    const tasks = owner.thread.extras?.tasks ?? []
    const list = this.#lists.get(tasks)
    const first = list?.records[0]
    if (list?.canAsk === canAsk && first?.ownerId === ownerId && first.rootId === rootId) return list.records
    const records = tasks.map((task) => {
      const { end } = task
      const can = abilities(canAsk && end === null && !task.isUnstoppable, false)
      const known = this.#records.get(task)
      if (known?.can === can && known.ownerId === ownerId && known.rootId === rootId) return known
      const record: Task = Object.freeze({
        id: owner.scope.prefix + task.id,
        rootId,
        ownerId,
        provider: owner.scope.provider,
        kind: task.kind,
        description: task.description,
        status: end?.status ?? "running",
        cause: end?.cause ?? null,
        inferred: end !== null && isInferred(end.cause),
        stoppedBy: task.stoppedBy,
        outputFile: task.outputFile,
        startedAt: task.startedAt,
        endedAt: task.endedAt,
        can,
      })
      this.#records.set(task, record)
      return record
    })
    this.#lists.set(tasks, { canAsk, records })
    return records
  }
}
