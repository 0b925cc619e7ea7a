// The half of the adapter that acts. `request(subtype, params)` sends one of Claude's control requests.

import { type Control, type ControlContext, isRecord, type Memory } from "@agent-rollcall/core/adapter"
import { printJson } from "@agent-rollcall/core/internal"
import { Identities } from "./identities.ts"
import { afterQueueCancelled } from "./next-turn.ts"

/** Learns from an `initialize` request on its way out. Claude heeds only the first one's `perTaskStopAffordance`. */
export function noteInitialize(request: Readonly<Record<string, unknown>>, local: Memory): void {
  if (local.get("spares") === undefined) local.set("spares", String(request.perTaskStopAffordance === true))
  if (request.hooks) local.set("hooks", printJson(request.hooks))
}

export function control({ request, signal, shared, local }: ControlContext): Control {
  const identities = (): Identities => new Identities(shared, local.get("root") ?? "")
  /** The workflows that have been asked, with whom their agents stop. */
  const stoppedWorkflows = new Set<string>()

  /** A shell is no subagent, so the core does not know of it. */
  function stopShells(isWanted: (id: string, ids: Identities) => boolean): Array<Promise<unknown>> {
    const ids = identities()
    return ids.getAll("shells", ids.root).flatMap((id) => (isWanted(id, ids) ? stopTask(id) : []))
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
      await Promise.all([stopTask(id), ...stopShells((shell) => ids.get("owner", shell) === id)])
      return true
    },

    async sweep({ parentId }, { turnId }) {
      if (parentId !== null) return
      await Promise.all(
        stopShells(
          (id, ids) => turnId === undefined || (ids.get("owner", id) === ids.root && ids.get("turn", id) === turnId),
        ),
      )
    },

    sparesOtherTurns: () => local.get("spares") === "true",

    /** Claude follows a repeated `initialize` with the list of background tasks. It also takes its hooks anew. */
    async catchUp(root, known) {
      const ids = identities()
      const inDoubt = known.flatMap(({ id, mayBeOpen }) => (mayBeOpen && ids.get("background", id) ? id : []))
      ids.setAll("inDoubt", ids.root, [root.id, ...inDoubt])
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
