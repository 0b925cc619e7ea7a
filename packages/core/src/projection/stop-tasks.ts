// Stop, as it concerns background tasks: of one task, and of those in a tree that is being stopped.

import type { StopResult, Unconfirmed } from "../api.ts"
import { messageOf, StopRefused } from "../errors.ts"
import { isOpenTask, taskIn } from "../lifecycle/tasks.ts"
import type { Stopper } from "../model.ts"
import { applyVerdict } from "./apply.ts"
import { publish } from "./publish.ts"
import { reportFailure, type State } from "./state.ts"
import { type Node, refOf } from "./tree.ts"

const LOST = "Its connection was lost."
const CANNOT = "Its provider cannot stop it."
const LATE = "It did not end in time."

// ---- One task

export async function stopTask(state: State, id: string, owner: Node, taskId: string): Promise<StopResult> {
  const { clock, limits, outbox, keeper } = state
  const task = taskIn(owner.thread, taskId)
  if (task === undefined || !isOpenTask(task)) {
    return { confirmed: [], unconfirmed: [] }
  }
  const link = owner.home
  const ask = link?.isAttached ? link.control?.stopTask : undefined
  if (link === null || ask === undefined) {
    throw new StopRefused(
      `Stop needs a way to ask the provider, and the connection of ${JSON.stringify(id)} has none for a task.`,
    )
  }
  const decide = (status: "asked" | "refused"): void => {
    const at = clock.now()
    if (link.isAttached) applyVerdict(state, link, owner, { status, taskId }, { at, line: null })
    publish(state, at)
  }
  const causeNow = () => taskIn(owner.thread, taskId)?.end?.cause
  const cleanups: Array<() => void> = [() => link.stopCount--]
  link.stopCount++
  keeper.resume(link)
  const doubt = await new Promise<string | null>((resolve) => {
    let failure: string | undefined
    const check = (): void => {
      if (causeNow() === "connection_lost") resolve(LOST)
      else if (causeNow() !== undefined) resolve(null)
    }
    const giveUp = (): void => {
      resolve(failure ?? LATE)
      // It stays listed as running, since nothing suggests otherwise.
      if (failure !== undefined) decide("refused")
    }
    cleanups.push(outbox.moved.listen(check), clock.after(limits.stopOneMs, giveUp, { keepAlive: true }))
    decide("asked")
    const asked = (async () => ask({ id: taskId, owner: refOf(owner), handle: task.handle }))()
    asked.then(
      (wasAsked) => {
        if (wasAsked !== false) return
        resolve(CANNOT)
        decide("refused")
      },
      (error) => (failure = link.mask(messageOf(error))),
    )
  })
  for (const cleanup of cleanups) cleanup()
  return doubt === null ? { confirmed: [id], unconfirmed: [] } : { confirmed: [], unconfirmed: [{ id, reason: doubt }] }
}

// ---- The tasks of a tree. An adapter that cleans up or sweeps ends them itself. Any other is asked about each task.

export class TasksOfStop {
  readonly #state: State
  readonly #by: Stopper
  readonly #asked = new Map<Node, Set<string>>()

  constructor(state: State, by: Stopper) {
    this.#state = state
    this.#by = by
  }

  /** Takes the owner's open tasks to be asked. The command of a run that is interrupted may only then become one. */
  note(owner: Node): void {
    const { home, thread } = owner
    if (thread.extras?.tasks === undefined || !home?.isAttached || !home.control?.stopTask) return
    const { stopTask: ask, cleanUp, sweep } = home.control
    const asked = this.#asked.get(owner) ?? new Set()
    this.#asked.set(owner, asked)
    for (const { id: taskId, isUnstoppable, handle } of thread.extras.tasks.filter(isOpenTask)) {
      if (asked.has(taskId) || isUnstoppable) continue
      asked.add(taskId)
      applyVerdict(this.#state, home, owner, { status: "asked", by: this.#by, taskId }, { at: null, line: null })
      if (cleanUp || sweep) continue
      // Later, so that the adapter is not called in the middle of a change.
      Promise.resolve({ id: taskId, owner: refOf(owner), handle })
        .then(ask)
        .catch((error) => reportFailure(this.#state, home, "stop a background task", error))
    }
    publish(this.#state, null)
  }

  #where(cause: "connection_lost" | undefined) {
    return [...this.#asked].flatMap(([owner, ids]) =>
      [...ids].flatMap((taskId) => {
        const task = taskIn(owner.thread, taskId)
        return task !== undefined && task.end?.cause === cause ? { owner, taskId, id: owner.scope.prefix + taskId } : []
      }),
    )
  }

  #unasked(): Array<Unconfirmed> {
    return [...this.#asked].flatMap(([{ scope, thread }, ids]) =>
      (thread.extras?.tasks ?? [])
        .filter((task) => isOpenTask(task) && task.isUnstoppable && !ids.has(task.id))
        .map(({ id }) => ({ id: scope.prefix + id, reason: CANNOT })),
    )
  }

  /** Calls back once all have ended, or after `ms`, with those whose end was not seen. They stay listed as running. */
  afterEnds(ms: number, done: (unconfirmed: Array<Unconfirmed>) => void): void {
    const { clock, outbox, keeper } = this.#state
    const cleanups: Array<() => void> = []
    const finish = (): void => {
      for (const cleanup of cleanups) cleanup()
      const open = this.#where(undefined)
      for (const { owner, taskId } of open) {
        if (owner.home)
          applyVerdict(this.#state, owner.home, owner, { status: "refused", taskId }, { at: null, line: null })
      }
      if (open.length > 0) publish(this.#state, null)
      const lost = this.#where("connection_lost").map(({ id }) => ({ id, reason: LOST }))
      done([...open.map(({ id }) => ({ id, reason: LATE })), ...lost, ...this.#unasked()])
    }
    const waited = this.#where(undefined)
    if (waited.length === 0 || ms <= 0) return finish()
    for (const link of new Set(waited.flatMap(({ owner }) => owner.home ?? []))) {
      link.stopCount++
      cleanups.push(() => link.stopCount--)
      keeper.resume(link)
    }
    cleanups.push(
      outbox.moved.listen((node) => this.#asked.has(node) && this.#where(undefined).length === 0 && finish()),
      clock.after(ms, finish, { keepAlive: true }),
    )
  }
}
