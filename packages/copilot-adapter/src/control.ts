// Stop, input to a child, and reading a transcript back.

import {
  type Control,
  type ControlContext,
  type Fields,
  fieldsOf,
  type History,
  isRecord,
  textOf,
  type ThreadRef,
  type TranscriptItem,
} from "@agent-rollcall/core/adapter"
import { noteMessageTo } from "./children.ts"
import { descendantsOf, note, threadOf } from "./memory.ts"
import { openShells } from "./shells.ts"
import { readTask, translateEvent } from "./translate.ts"
import { isEvent } from "./envelope.ts"

const PAGE_EVENTS = 100

const listOf = (value: unknown): Array<Fields> => (Array.isArray(value) ? value.filter(isRecord) : [])

/** The items that a child's events gave when they came. */
function historyOf(id: string, rootId: string, events: ReadonlyArray<Fields>): History | undefined {
  const wants = { thoughts: true, deltas: false }
  const context = { shared: new Map<string, string>(), local: new Map<string, string>(), wants, isSaved: true }
  const items: Array<TranscriptItem> = []
  let [run, isWhole, hasEnded] = [0, true, false]
  for (const event of events) {
    const { signals = [], problem } = isEvent(event) ? translateEvent(event, rootId, context) : { problem: "" }
    isWhole &&= problem === undefined
    for (const signal of signals) {
      if (signal.id !== id) continue
      if (signal.type === "run") run++
      if (signal.type === "run" || signal.type === "report") hasEnded = signal.type === "report"
      const item = signal.type === "output" || signal.type === "thought" ? signal.item : undefined
      if (item !== undefined && item.kind !== "request") items.push({ ...item, run: Math.max(run, 1) })
    }
  }
  return run === 0 ? undefined : { items, isWhole, hasEnded }
}

export function openControl(context: ControlContext): Control {
  const rootOf = ({ id, parentId }: ThreadRef): string => threadOf(context, id).rootId ?? parentId ?? id

  /** With no `sessionId`, the app's `request` supplies it. */
  async function ask(method: string, rootId: string, params?: Fields): Promise<Fields> {
    const session = threadOf(context, rootId).isUnnamed ? {} : { sessionId: rootId }
    return fieldsOf(await context.request(method, { ...session, ...params }))
  }

  const cancel = (rootId: string, id: string): Promise<Fields> => ask("session.tasks.cancel", rootId, { id })

  /** The SDK's events show neither the end of a shell that was cancelled, nor that of a grandchild. */
  async function readTasksBack(rootId: string): Promise<Array<Fields>> {
    const tasks = listOf((await ask("session.tasks.list", rootId)).tasks)
    const isKnown = ({ type, id }: Fields) => type === "shell" || threadOf(context, textOf(id) ?? "").rootId === rootId
    // Descendants first, since the end of their ancestor would only suggest theirs.
    const order = [...descendantsOf(context, rootId).keys()]
    const known = tasks.filter(isKnown).sort((a, b) => order.indexOf(String(b.id)) - order.indexOf(String(a.id)))
    context.signal(known.flatMap((task) => readTask(task, rootId, context, undefined)))
    return tasks
  }

  async function endShells(rootId: string, shellIds: ReadonlyArray<string>): Promise<void> {
    if (shellIds.length === 0) return
    await Promise.all(shellIds.map((shellId) => cancel(rootId, shellId)))
    await readTasksBack(rootId)
  }

  const shellsOf = (rootId: string, ownerIds: ReadonlyArray<string>): Array<string> =>
    openShells({ ...context, rootId }).flatMap(({ ownerId, shellId }) => (ownerIds.includes(ownerId) ? shellId : []))

  async function stopRoot(id: string): Promise<void> {
    // An abort spares the shells that are detached, and after it Copilot may refuse to cancel them.
    const detached = openShells({ ...context, rootId: id }).filter(({ isDetached }) => isDetached)
    if (detached.length > 0) await Promise.allSettled(detached.map(({ shellId }) => cancel(id, shellId)))
    const { success, error } = await ask("session.abort", id)
    if (success === false) throw new Error(textOf(error) ?? "Copilot refused to abort.")
    const left = (await readTasksBack(id)).filter(({ type, status }) => type === "shell" && status === "running")
    await endShells(
      id,
      left.flatMap((shell) => textOf(shell.id) ?? []),
    )
  }

  async function stopChild(child: ThreadRef): Promise<void> {
    const rootId = rootOf(child)
    await cancel(rootId, child.id)
    await readTasksBack(rootId)
    await endShells(rootId, shellsOf(rootId, [child.id]))
  }

  return {
    async stop(thread, { turnId }) {
      if (thread.parentId !== null) await stopChild(thread)
      else if (turnId === undefined) await stopRoot(thread.id)
      else await ask("session.interruptMainTurn", thread.id)
    },
    async cleanUp(children) {
      const ids = children.map(({ id }) => id)
      await Promise.all([...new Set(children.map(rootOf))].map((rootId) => endShells(rootId, shellsOf(rootId, ids))))
    },
    async stopTask({ owner, handle }) {
      if (handle !== null) await endShells(rootOf(owner), [handle])
      return handle !== null
    },
    async send(child, message) {
      noteMessageTo(context, child.id)
      const { sent, error } = await ask("session.tasks.sendMessage", rootOf(child), { id: child.id, message })
      if (sent === true) return
      note(context, child.id, { isWrittenTo: false })
      throw new Error(textOf(error) ?? "Copilot did not take the message.")
    },
    async transcript(child) {
      const rootId = rootOf(child)
      const events: Array<Fields> = []
      const wanted = { agentIds: [child.id], includeEphemeral: false, max: PAGE_EVENTS }
      for (let cursor: unknown; ;) {
        const page = await ask("session.eventLog.read", rootId, { ...wanted, cursor })
        if (page.cursorStatus === "expired") return undefined
        events.push(...listOf(page.events))
        if (page.hasMore !== true || page.cursor === cursor) return historyOf(child.id, rootId, events)
        cursor = page.cursor
      }
    },
  }
}
