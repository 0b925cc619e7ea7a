// What Codex says of a thread as a whole: who its parent is, and its status.

import { type Details, isRecord, type Signal } from "@agent-rollcall/core/adapter"
import { textEntries } from "@agent-rollcall/core/internal"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { type Context, nameInPath } from "./context.ts"
import { type Thread, ThreadSpawn, type ThreadStatus } from "./wire.ts"

const notLoaded = textEntries("not-loaded:")

const checkSpawn = shapeChecker(ThreadSpawn)

/** Undefined for a thread that Codex started for itself: review, compaction and memory report nothing under their ids. */
function originOf({ source, parentThreadId }: Thread) {
  const subAgent = isRecord(source) ? (source.subAgent ?? source.subagent) : undefined
  const checked = isRecord(subAgent) ? checkSpawn(subAgent.thread_spawn) : undefined
  const spawn = checked instanceof WrongShape ? undefined : checked
  if ((subAgent !== undefined && spawn === undefined) || (isRecord(source) && source.internal)) return undefined
  return { spawn, parentId: parentThreadId ?? spawn?.parent_thread_id }
}

/** The empty string stands for a thread that is nobody's child. A parent that is known stays. */
export function noteParent(context: Pick<Context, "local">, thread: Thread): void {
  const { local } = context
  const origin = originOf(thread)
  local.set(`parent:${thread.id}`, origin?.parentId || (local.get(`parent:${thread.id}`) ?? ""))
  if (origin === undefined && thread.parentThreadId) noteHelper(context, thread.id, thread.parentThreadId)
}

/** A helper, such as a review, works for a thread without being its child. */
export const noteHelper = ({ local }: Pick<Context, "local">, id: string, worksFor: string): void =>
  local.set(`works-for:${id}`, worksFor)

/** The thread that this one is a child or a helper of. Empty for none, and undefined while that is unknown. */
export const originatorOf = ({ local }: Pick<Context, "local">, id: string): string | undefined =>
  local.get(`works-for:${id}`) ?? local.get(`parent:${id}`)

/** Undefined while a thread on the way up is unknown. */
export function rootOf({ local }: Pick<Context, "local">, id: string): string | undefined {
  const seen = new Set<string>()
  for (let at: string | undefined = id; at !== undefined && !seen.has(at); at = local.get(`parent:${at}`)) {
    if (local.get(`parent:${at}`) === "") return at
    seen.add(at)
  }
  return undefined
}

/** A thread that is not loaded does not say. Only a child of version 2 has a path. */
export const isOfVersion2 = (thread: Thread): boolean =>
  !(thread.canAcceptDirectInput ?? !originOf(thread)?.spawn?.agent_path)

/** Codex loads no such thread. */
const isArchived = ({ path }: Thread): boolean => /[\\/]archived_sessions[\\/][^\\/]+$/.test(path ?? "")

/** `isLive`: false for a thread in a response, which may be history that nobody runs. */
export function readThread(thread: Thread, isLive: boolean): ReadonlyArray<Signal> {
  const { id } = thread
  const origin = originOf(thread)
  if (origin === undefined) return []
  const { spawn, parentId } = origin
  const { model, reasoningEffort: effort, cwd } = thread
  if (!parentId) {
    const about: Signal = { type: "describe", id, title: thread.name, prompt: thread.preview, model, effort, cwd }
    return spawn === undefined ? [{ type: "root", id }, about] : []
  }
  const details: Details = {
    nickname: thread.agentNickname ?? spawn?.agent_nickname,
    name: nameInPath(spawn?.agent_path),
    role: thread.agentRole ?? spawn?.agent_role,
    model,
    effort,
    cwd,
    takesInput: !isOfVersion2(thread) && !isArchived(thread),
  }
  return isLive || thread.status?.type === "active"
    ? [{ type: "register", id, parentId, ...details }]
    : [{ type: "describe", id, ...details }]
}

export const unloaded = (id: string): Signal => ({ type: "hint", id, source: "unloaded", status: "interrupted" })

export function readStatus(id: string, { type, activeFlags }: ThreadStatus): ReadonlyArray<Signal> {
  switch (type) {
    case "active": {
      const onInput = activeFlags?.includes("waitingOnUserInput") ? "input" : undefined
      return [{ type: "active", id, waitingOn: activeFlags?.includes("waitingOnApproval") ? "approval" : onInput }]
    }
    case "idle":
      return [{ type: "hint", id, source: "idle", status: "completed" }]
    case "systemError":
      return [{ type: "hint", id, source: "system_error", status: "failed" }]
    case "notLoaded":
      return [unloaded(id)]
    default:
      return []
  }
}

// Codex says `idle` when it loads a thread, as it does when a turn ends. That would complete a run that was killed
// with an earlier process. So for a thread that a response has shown as not loaded, the first `idle` is left out.

export function noteWhetherLoaded({ local }: Context, { id, status }: Thread): void {
  if (status?.type === "notLoaded") notLoaded.set(local, id, "yes")
  else if (status) notLoaded.delete(local, id)
}

export const mayBeLoaded = ({ local }: Context, id: string): boolean => !notLoaded.has(local, id)

/** For a notification that shows the thread as loaded. True if it is the first to do so. */
export function noteLoaded({ local }: Context, id: string): boolean {
  if (!notLoaded.has(local, id)) return false
  notLoaded.delete(local, id)
  return true
}
