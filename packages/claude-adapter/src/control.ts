// The half of the adapter that acts. `request(subtype, params)` sends one of Claude's control requests.

import { type Control, type ControlContext, isRecord, type Memory } from "@agent-rollcall/core/adapter"
import { printJson } from "@agent-rollcall/core/internal"
import { FORWARDS } from "./hearing.ts"
import { Identities } from "./identities.ts"
import { afterQueueCancelled } from "./next-turn.ts"

/** Learns from an `initialize` request on its way out. Claude heeds only the first one's `perTaskStopAffordance`. */
export function noteInitialize(request: Readonly<Record<string, unknown>>, local: Memory): void {
  if (local.get("spares") === undefined) local.set("spares", String(request.perTaskStopAffordance === true))
  if (typeof request.forwardSubagentText === "boolean" && local.get(FORWARDS) === undefined) {
    local.set(FORWARDS, String(request.forwardSubagentText))
  }
  if (request.hooks) local.set("hooks", printJson(request.hooks))
}

/** Whether the thread `id` is `ancestor`, or works under it. */
function isUnder(ancestor: string, id: string | undefined, ids: Identities): boolean {
  const seen = new Set<string>()
  for (let at = id; at !== undefined && !seen.has(at); at = ids.get("parent", at)) seen.add(at)
  return seen.has(ancestor)
}

export function control({ request, signal, shared, local }: ControlContext): Control {
  const identities = (): Identities => new Identities(shared, local.get("root") ?? "")
  /** The workflows that have been asked, with whom their agents stop. */
  const stoppedWorkflows = new Set<string>()

  /** By shell: the request that has gone with the Stop of its owner. */
  const stoppedShells = new Map<string, Promise<unknown>>()

  function shellsWhere(isWanted: (id: string, ids: Identities) => boolean): ReadonlyArray<string> {
    const ids = identities()
    return ids.getAll("shells", ids.root).filter((id) => isWanted(id, ids))
  }

  const stopTask = (id: string): Promise<unknown> => request("stop_task", { task_id: id })

  async function interruptAll(): Promise<void> {
    await request("interrupt", { cancel_queued: true })
    signal(afterQueueCancelled(identities()))
  }

  return {
    async stop({ id, parentId }, { turnId }) {
      if (parentId === null) {
        // What is queued may be the work of other turns.
        await (turnId === undefined ? interruptAll() : request("interrupt", {}))
        return true
      }
      const ids = identities()
      if (ids.getAll("crew", parentId).includes(id)) return stoppedWorkflows.has(parentId)
      if (ids.get("workflow", id) !== undefined) stoppedWorkflows.add(id)
      // The child goes first, since the end of its shell would wake it.
      const asked = [stopTask(id)]
      for (const shell of shellsWhere((each) => ids.get("owner", each) === id)) {
        const answer = stopTask(shell).finally(() => stoppedShells.delete(shell))
        stoppedShells.set(shell, answer)
        asked.push(answer)
      }
      await Promise.all(asked)
      return true
    },

    /** Claude answers once a shell has ended. A child that had ended was not asked, and its shells may still run. */
    async sweep({ id: target, parentId }, { turnId }) {
      const left = shellsWhere((id, ids) => {
        const owner = ids.get("owner", id)
        if (parentId !== null) return isUnder(target, owner, ids)
        return turnId === undefined || (owner === ids.root && ids.get("turn", id) === turnId)
      })
      await Promise.all(left.map((id) => (parentId === null ? undefined : stoppedShells.get(id)) ?? stopTask(id)))
    },

    stopTask: async ({ id }) => void (await stopTask(id)),

    sparesOtherTurns: () => local.get("spares") === "true",

    /** Claude follows a repeated `initialize` with the list of background tasks. It also takes its hooks anew. */
    async catchUp(root, known) {
      const ids = identities()
      const inDoubt = known.flatMap(({ id, mayBeOpen }) => (mayBeOpen && ids.get("background", id) ? id : []))
      ids.setAll("inDoubt", ids.root, [root.id, ...inDoubt])
      signal(known.flatMap(({ id, mayBeOpen }) => (mayBeOpen ? { type: "unheard", id } : [])))
      const hooks = local.get("hooks")
      const reply = await request("initialize", hooks === undefined ? {} : { hooks: JSON.parse(hooks) })
      if (!isRecord(reply) || reply.session_state !== "idle") return
      // With no turn under way, the root and its foreground children have ended.
      for (const { id, parentId, runKey: key, mayBeOpen } of [root, ...known]) {
        if (!mayBeOpen || key === null || inDoubt.includes(id) || (parentId && ids.get("workflow", parentId))) continue
        signal([{ type: "hint", id, run: { key, sorts: false }, source: "unloaded", status: "unknown" }])
      }
    },
  }
}
