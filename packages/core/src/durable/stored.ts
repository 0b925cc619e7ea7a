// What a store's rows say, for one who has not loaded them. They are put into a tree of their own, so the same code
// answers as did before the restart.

import type { Rollcall, RollcallOptions } from "../api.ts"
import { itemCountOf } from "../lifecycle/reduce.ts"
import { isOpenTask, taskIn } from "../lifecycle/tasks.ts"
import type { Thread } from "../lifecycle/thread.ts"
import type { Diagnostic, Spending, Task, Usage } from "../model.ts"
import { makeRoot } from "../projection/membership.ts"
import { recordOfRoot } from "../projection/roots.ts"
import { scopeFor, State } from "../projection/state.ts"
import { abilities, makeNode, type Root } from "../projection/tree.ts"
import { rollcallOver } from "../rollcall.ts"
import type { StoredChild } from "../transcripts/kept.ts"
import { transcript } from "../transcripts/read.ts"
import type { ChildRows, RootSummary, ThreadRow } from "./journal.ts"
import { keyOfNode, loadRow, parentIdIn, threadIn } from "./rows.ts"

export function summaryOf({ overview }: State, root: Root): RootSummary | undefined {
  const record = recordOfRoot(overview.context, root)
  const threads = [...root.threads]
  const holder = threads.find(({ thread }) => thread.extras?.appData !== undefined) ?? threads[0]
  return record && holder && { record, thread: keyOfNode(holder) }
}

export class StoredTree {
  readonly #state = new State({})
  readonly #rollcall = rollcallOver(this.#state, {})

  /** Parents come first. */
  constructor(rows: ReadonlyArray<ThreadRow>) {
    const { tree } = this.#state
    for (const row of rows) if (row.mount === undefined) loadRow(this.#state, row)
    for (const row of rows) {
      const mount = row.mount && tree.children.get(row.mount.subagentId)
      if (!mount?.root) continue
      tree.rootNamed(row.rootId).mount = mount
      mount.root.hasMounts = true
      loadRow(this.#state, row)
    }
  }

  get summary(): RootSummary | undefined {
    const [root] = this.#state.tree.roots.values()
    return root && summaryOf(this.#state, root)
  }

  has(id: string): boolean {
    return this.#state.tree.has(id)
  }

  subtreeUsage(id: string): Usage {
    return this.#rollcall.subtreeUsage(id)
  }

  spending(id: string): Spending {
    return this.#rollcall.spending(id)
  }
}

/** As a Rollcall lists them. */
export const byStart = (a: Task, b: Task): number => (a.startedAt ?? a.endedAt ?? 0) - (b.startedAt ?? b.endedAt ?? 0)

/** It needs no other row than those of the tasks' owners. */
export function storedTasks(rows: ReadonlyArray<ThreadRow>): Array<Task> {
  const state = new State({})
  const all = rows.flatMap(({ provider, prefix, id, rootId, record, mount, tasks, state: json }) => {
    const { thread }: { readonly thread: Thread } = JSON.parse(json)
    const owner = makeNode(scopeFor(state, provider, prefix), id, thread)
    makeRoot(state, owner, mount?.rootId ?? rootId)
    const found = state.overview.tasks()
    state.overview.forget(owner)
    const ownerId = record?.id ?? mount?.subagentId ?? rootId
    return found.map((task) => {
      const own = taskIn(thread, task.id.slice(prefix.length))
      const can = abilities(tasks === "stoppable" && own !== undefined && isOpenTask(own), false)
      return Object.freeze({ ...task, ownerId, can })
    })
  })
  return all.sort(byStart)
}

export function storedChildOf(id: string, rows: ChildRows | undefined): StoredChild | undefined {
  if (rows === undefined) return undefined
  const [row, ...above] = rows.line
  if (row === undefined) throw new TypeError(`Only a child has a transcript, and ${JSON.stringify(id)} is a root.`)
  const thread = threadIn(row)
  let rootThreadId = parentIdIn(row) ?? row.rootId
  for (const parent of above) {
    // A root of `createRootUnder` stands between them.
    if (parent.id !== rootThreadId || parent.provider !== row.provider) break
    rootThreadId = parentIdIn(parent) ?? row.rootId
  }
  // A replay that found the child's own file has begun the count again.
  const count = itemCountOf(thread)
  const items = rows.items.filter(({ ordinal }) => ordinal <= count)
  return { ref: { provider: row.provider, threadId: row.id, rootThreadId }, thread, items }
}

interface TranscriptReading extends Pick<RollcallOptions, "transcriptSources"> {
  readonly onDiagnostic?: ((diagnostic: Diagnostic) => void) | undefined
}

export function transcriptReader(
  childRows: (id: string) => Promise<ChildRows | undefined>,
  { transcriptSources, onDiagnostic }: TranscriptReading,
): Rollcall["transcript"] {
  const state = new State({ transcriptSources })
  if (onDiagnostic !== undefined) state.outbox.diagnostics.listen(onDiagnostic)
  state.keeper = { ...state.keeper, storedChild: async (id) => storedChildOf(id, await childRows(id)) }
  return (id, options) => transcript(state, id, options)
}
