import type { Control, ControlContext } from "@agent-rollcall/core/adapter"

export function control({ request }: ControlContext): Control {
  return {
    async stop({ id, parentId }) {
      await (parentId === null ? request("interrupt", { cancel_queued: true }) : request("stop_task", { task_id: id }))
    },
    sparesOtherTurns: () => false,
  }
}
