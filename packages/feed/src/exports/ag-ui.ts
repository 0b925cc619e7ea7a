// AG-UI starts and ends an invocation once. So a run that is reopened is a new invocation, and a later word on one that
// has ended is a custom event.

import type { Subagent } from "@agent-rollcall/core"
import { type AgUiEvent, factsOf, finished, started, suspended, updated } from "./ag-ui-events.ts"
import { type ChildChange, type Exporter, exporterOf, hasEnded, isSame } from "./exporter.ts"

export type { AgUiEvent, AgUiMetadata, EventType } from "./ag-ui-events.ts"
export type { Exporter } from "./exporter.ts"

/** An exporter for one AG-UI thread, whose children may outlive its runs. */
export interface AgUiExporter extends Exporter {
  /** Call it before RUN_FINISHED or RUN_ERROR. It suspends each open child, and emits nothing more until `resume`. */
  readonly suspend: () => void
  /** Call it after the next RUN_STARTED. It takes up the suspended children, and tells what happened meanwhile. */
  readonly resume: () => void
}

interface Invocation {
  readonly id: string
  readonly parent: Child | undefined
  subagent: Subagent
  at: number
  isOver: boolean
  /** What the client has been told of it. A suspended one must be started again. */
  told: "nothing" | "start" | "end"
  /** The AG-UI run in which it was last started. */
  startedIn: number | null
}

interface Child {
  latest: Invocation
  /** Its invocations of which the client has yet to hear, while suspended. */
  readonly untold: Set<Invocation>
}

/** The usage of an open run changes all the time, and its end will tell it. */
const newsOf = (subagent: Subagent) => ({ ...factsOf(subagent), usage: hasEnded(subagent) ? subagent.usage : null })

/**
 * Turns events into AG-UI's subagent events. The app emits RUN_STARTED and RUN_FINISHED itself. It emits from the
 * start, so call `suspend` first if no run is under way. Each run of a child gets a SUBAGENT_STARTED with a fresh id,
 * and then SUBAGENT_FINISHED if it completed, or else SUBAGENT_ERROR. Waits, corrections and late usage come as the
 * custom event `rollcall.subagent_updated`.
 */
export function exportAgUi(emit: (event: AgUiEvent) => void): AgUiExporter {
  const active = new Map<Invocation, Child>()
  const behind = new Set<Child>()
  let agUiRun = 0
  let isSuspended = false

  function tell(child: Child, invocation: Invocation): void {
    if (isSuspended) {
      behind.add(child)
      return void child.untold.add(invocation)
    }
    const { told, isOver } = invocation
    invocation.told = isOver ? "end" : "start"
    if (isOver) active.delete(invocation)
    else active.set(invocation, child)
    if (told === "nothing") {
      invocation.startedIn = agUiRun
      // A parent can be named only in an AG-UI run that has started it.
      const parent = invocation.parent?.latest
      emit(started(invocation, parent?.startedIn === agUiRun ? parent.id : undefined))
    }
    if (isOver && told !== "end") emit(finished(invocation))
    else if (told !== "nothing") emit(updated(invocation))
  }

  function begin({ seq, at, subagent }: ChildChange, parent: Child | undefined): Invocation {
    const isOver = hasEnded(subagent)
    // With `seq`, the id is fresh also for a run that is reopened, or a child that comes back after it was forgotten.
    return {
      id: `${subagent.id}:${subagent.run}:${seq}`,
      parent,
      subagent,
      at,
      isOver,
      told: "nothing",
      startedIn: null,
    }
  }

  function step(change: ChildChange, child: Child | undefined, parent: Child | undefined): Child {
    const { subagent, at } = change
    if (child === undefined) {
      const first = { latest: begin(change, parent), untold: new Set<Invocation>() }
      // It ended before the exporter joined.
      if (first.latest.isOver && change.type !== "ended") first.latest.told = "end"
      else tell(first, first.latest)
      return first
    }
    const { latest } = child
    const isNext = latest.isOver ? !hasEnded(subagent) : subagent.run !== latest.subagent.run
    if (isNext) {
      if (!latest.isOver) tell(child, Object.assign(latest, { isOver: true, at }))
      child.latest = begin(change, parent)
      tell(child, child.latest)
    } else {
      const isNews = !isSame(newsOf(latest.subagent), newsOf(subagent))
      Object.assign(latest, { subagent, at, isOver: hasEnded(subagent) })
      const isKnownToClient = latest.told !== "end" || latest.startedIn !== null
      if (isNews && isKnownToClient) tell(child, latest)
    }
    return child
  }

  function pause(invocation: Invocation): void {
    if (!active.delete(invocation)) return
    invocation.told = "nothing"
    emit(suspended(invocation))
  }

  function release(child: Child): void {
    behind.delete(child)
    pause(child.latest)
  }

  function suspend(): void {
    isSuspended = true
    const open = [...active]
    for (const [invocation, child] of open) tell(child, invocation)
    for (const [invocation] of open.reverse()) pause(invocation)
  }

  /** Tells the ancestors first: one may have begun a new run after its child did. */
  function catchUp(child: Child): void {
    const line: Array<Child> = []
    for (let next: Child | undefined = child; next && behind.delete(next); next = next.latest.parent) line.push(next)
    for (const member of line.reverse()) {
      const untold = [...member.untold]
      member.untold.clear()
      for (const invocation of untold) tell(member, invocation)
    }
  }

  function resume(): void {
    if (!isSuspended) return
    isSuspended = false
    agUiRun++
    for (const child of behind) if (!isSuspended) catchUp(child)
  }

  return { ...exporterOf({ step, release }), suspend, resume }
}
