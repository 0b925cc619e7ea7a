// A child's place in the tree, and what becomes of it when it, an ancestor or its process goes.

import { fieldsOf, type Outcome, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { callKey, type Context, descendantsOf, keyOf, note, type Scene, type Thread, threadOf } from "./memory.ts"
import { endRun } from "./runs.ts"
import type { Started, ToolStart } from "./wire.ts"

type Loss = Pick<Outcome, "status"> & { readonly source: "parent_interrupted" | "lost_sight" }

export const STOPPED: Loss = { source: "parent_interrupted", status: "interrupted" }
export const LOST: Loss = { source: "lost_sight", status: "unknown" }

function lose(scene: Scene, id: string, { run, goneAt = scene.at }: Thread, loss: Loss): Array<Signal> {
  note(scene, id, { goneAt })
  const deaf: Signal = { type: "describe", id, takesInput: false }
  return run?.endedAt === undefined ? [deaf, { type: "hint", id, run: keyOf(run), ...loss }] : [deaf]
}

/** Copilot may send no end for them. Those that began later are of the session's next process. */
export const loseDescendants = (scene: Scene, loss: Loss): Array<Signal> =>
  [...descendantsOf(scene, scene.id)].flatMap(([id, thread]) =>
    (thread.startedAt ?? 0) <= scene.at ? lose(scene, id, thread, loss) : [],
  )

/** Copilot also says this of a child that had finished, which stays as it ended. */
export function readTeardown(scene: Scene): Array<Signal> {
  const { id, at } = scene
  note(scene, id, { goneAt: threadOf(scene, id).goneAt ?? at })
  return [
    ...endRun(scene, { status: "interrupted", ifOpen: true }),
    { type: "describe", id, takesInput: false },
    ...loseDescendants(scene, STOPPED),
  ]
}

export function readStart(started: Started, scene: Scene): Array<Signal> {
  const { id, rootId, at } = scene
  const parentId = started.parentId || rootId
  const [root, parent, known] = [threadOf(scene, rootId), threadOf(scene, parentId), threadOf(scene, id)]
  if (known.rootId === undefined && parentId !== id) {
    const isBackground = started.executionMode === "background"
    const rootTurnId = known.run === undefined ? turnBehind(scene, parentId) : undefined
    note(scene, id, { rootId, startedAt: at, sibling: parent.child, isBackground, rootTurnId })
    note(scene, parentId, { child: id })
    if (rootTurnId !== undefined) scene.local.set(turnKey(id), rootTurnId)
  }
  const registration: Signal = {
    type: "register",
    id,
    parentId,
    name: textOf(started.agentDisplayName),
    role: textOf(started.agentType) ?? textOf(started.agentName),
    model: textOf(started.model),
    prompt: scene.local.get(callKey(parentId, started.toolCallId ?? "")),
    spawnCallId: textOf(started.toolCallId),
    cwd: root.cwd,
  }
  if (parent.goneAt === undefined) return [registration]
  const gone = { ...scene, at: Math.max(at, parent.goneAt) }
  return [registration, ...lose(gone, id, known, STOPPED), ...loseDescendants(gone, STOPPED)]
}

const turnKey = (id: string): string => `turn:${id}`

/** The root's turn for which this thread works. */
const turnBehind = (scene: Scene, id: string): string | undefined =>
  id === scene.rootId ? threadOf(scene, id).run?.key : scene.local.get(turnKey(id))

/** A message begins a run of a child that is idle, and also of one that is giving its answer. */
export function noteMessageTo(context: Context, id: string, rootTurnId?: string): void {
  note(context, id, { isWrittenTo: true, rootTurnId })
  if (rootTurnId === undefined) context.local.delete(turnKey(id))
  else context.local.set(turnKey(id), rootTurnId)
}

/** The caller may end its own turn before the children that it wrote to show theirs. */
export function readWrite({ arguments: input }: ToolStart, scene: Scene): Array<Signal> {
  const { agent_id: one, agent_ids: several, scope } = fieldsOf(input)
  const group = scope === undefined ? [] : descendantsOf(scene, scope === "children" ? scene.id : scene.rootId).keys()
  return [one, ...(Array.isArray(several) ? several : []), ...group].flatMap((id): Array<Signal> => {
    if (typeof id !== "string" || id === scene.id || scene.isSaved) return []
    const { rootId, run, goneAt } = threadOf(scene, id)
    if (rootId !== scene.rootId || goneAt !== undefined || scene.at < (run?.since ?? 0)) return []
    noteMessageTo(scene, id, turnBehind(scene, scene.id))
    return [{ type: "expect", id }]
  })
}
