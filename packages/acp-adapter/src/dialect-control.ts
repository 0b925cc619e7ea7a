// Stop and catching up, in the agent's own way where its dialect has one, and otherwise in ACP's.

import type { Control, ControlContext, Signal, TaskSignal } from "@agent-rollcall/core/adapter"
import { dialectOf } from "./agent.ts"
import { boundTo, childOfCall, handleOf, onCancelSent, onChild, presumeOver, stageOf, wireIdOf } from "./children.ts"
import { type Context, type Dialect, keyOf, listAt, rootOf, runKeyOf, setMember, type Sighting } from "./context.ts"
import { openControl } from "./control.ts"

/** A background command that a dialect finds. Its end may come on another session than its start. */
export function onShell(task: Omit<TaskSignal, "type" | "id">, context: Context): Array<Signal> {
  const { shared, local } = context
  const ownerKey = keyOf("shellOwner", task.taskId)
  const id = shared.get(ownerKey) ?? context.id
  shared.set(ownerKey, id)
  setMember(local, keyOf("shells", id), task.taskId, task.status === "running")
  return [{ type: "task", id, kind: "shell", ...task }]
}

const isAtWork = ({ state }: Sighting): boolean => state === "running" || state === "background"

export function openDialectControl(dialects: ReadonlyArray<Dialect>, connection: ControlContext): Control {
  const { request, signal, shared, local, wants } = connection
  const standard = openControl(connection)
  const contextOf = (id: string): Context => ({ shared, local, wants, id, dialect: dialectOf(local, dialects) })

  /** The run in which each child was asked to stop, by itself or through its root. */
  const askedKey = (child: Context): string => keyOf("stopAsked", child.id)
  const noteAsked = (child: Context): void => local.set(askedKey(child), runKeyOf(child) ?? "")
  const wasAsked = (child: Context): boolean => local.get(askedKey(child)) === runKeyOf(child)

  /** By root: the kills of a Stop that is under way. */
  const kills = new Map<string, Promise<unknown>>()

  function stopShellsOf(owner: Context): Promise<unknown> {
    const asked = listAt(local, keyOf("shells", owner.id)).map((id) => owner.dialect?.stopTask?.(id, owner, request))
    if (asked.length > 0) kills.set(rootOf(owner), Promise.allSettled(asked))
    return Promise.all(asked)
  }

  /** By root: the listing that is under way, which serves all who ask meanwhile. */
  const listings = new Map<string, Promise<Array<Context>>>()

  /** Lists the children at work, and registers those that no frame has shown. */
  function findWorking(root: Context): Promise<Array<Context>> {
    async function list(): Promise<Array<Context>> {
      const working = (await root.dialect?.list?.(root.id, request))?.filter(isAtWork) ?? []
      if (working.length > 0) signal(working.flatMap((seen) => onListed(seen, root)))
      return working.map(({ id }) => childOfCall(root, id))
    }
    const listing = listings.get(root.id) ?? list().finally(() => listings.delete(root.id))
    listings.set(root.id, listing)
    return listing
  }

  const ask = async (child: Context): Promise<unknown> =>
    child.dialect?.stop?.({ id: wireIdOf(child), sessionId: rootOf(child), handle: handleOf(child) }, request)

  async function stopChild(child: Context): Promise<boolean> {
    if (child.dialect?.stop !== undefined) {
      noteAsked(child)
      // Its own children may show only in the list, and leave it when they are stopped. The sweep reports a failure.
      if (!child.dialect.childrenAreSessions) await findWorking(contextOf(rootOf(child))).catch(() => {})
      await ask(child)
      return true
    }
    if (wasAsked(child)) return true
    // Nothing can stop it, and nothing will tell of its end. Stop gives up on it, and says so.
    if (stageOf(child) === "untold") signal(presumeOver(child, "lost_sight"))
    return stageOf(child) === "untold"
  }

  function onListed(seen: Sighting & { readonly id: string }, root: Context): Array<Signal> {
    const child = childOfCall(root, seen.id)
    const isNew = stageOf(child) === undefined
    const signals = onChild(seen, root)
    // No call of it was seen, so none will return. Its parent's end still ends it.
    return isNew && seen.state === "running" ? [...signals, { type: "untold", id: child.id }] : signals
  }

  return {
    ...standard,
    async stop(thread, scope) {
      const context = contextOf(thread.id)
      if (context.dialect === undefined) return standard.stop(thread, scope)
      const isRoot = thread.parentId === null
      if (isRoot) for (const child of boundTo(context, true)) noteAsked(child)
      const [isAsked] = await Promise.all([
        stageOf(context) === undefined ? standard.stop(thread, scope) : stopChild(context),
        isRoot && scope.turnId !== undefined ? undefined : stopShellsOf(context),
      ])
      signal(onCancelSent(context))
      return isAsked
    },
    async cleanUp(children) {
      await Promise.all([standard.cleanUp?.(children), ...children.map(({ id }) => stopShellsOf(contextOf(id)))])
    },
    async stopTask(task) {
      const owner = contextOf(task.owner.id)
      if (shared.get(keyOf("shellOwner", task.id)) === undefined) return standard.stopTask?.(task)
      return void (await owner.dialect?.stopTask?.(task.id, owner, request))
    },
    async sweep(thread) {
      const root = contextOf(rootOf(contextOf(thread.id)))
      const killing = kills.get(root.id)
      kills.delete(root.id)
      // The end of a command wakes its root, and the Stop must be there for that turn.
      if (killing !== undefined && thread.parentId === null) {
        await killing
        signal([{ type: "expect", id: root.id }])
      }
      // A child that was asked as it began was not yet there to hear it.
      const missed = (await findWorking(root)).filter((child) => stageOf(child) !== "ended" && wasAsked(child))
      await Promise.all(missed.map(ask))
    },
    async catchUp({ id }, known) {
      const root = contextOf(id)
      const listed = await root.dialect?.list?.(id, request)
      if (listed === undefined) return
      const signals = listed.flatMap((seen) => onListed(seen, root))
      const working = new Set(listed.filter(isAtWork).map((seen) => childOfCall(root, seen.id).id))
      for (const child of known.filter(({ mayBeOpen }) => mayBeOpen).map((ref) => contextOf(ref.id))) {
        if (stageOf(child) === "ended") continue
        if (working.has(child.id)) signals.push({ type: "active", id: child.id })
        else signals.push(...presumeOver(child, "lost_sight"))
      }
      signal(signals)
    },
  }
}
