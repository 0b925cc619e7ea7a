// A thread's model may change between turns, or for one turn. Its usage does not name it, and pricing needs to know.

import { type Fields, fieldsOf, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { jsonEntries } from "@agent-rollcall/core/internal"
import type { Context } from "./context.ts"
import { latestTurnOf } from "./turns.ts"

/** Only a thread whose model was told again has this. Snapshots hold it. */
interface Models {
  readonly next?: string | undefined
  /** The turn that had begun before the change, or that was rerouted, and its own model. */
  readonly turnId?: string | undefined
  readonly ofTurn?: string | undefined
}

const modelsByThread = jsonEntries<Models>("models:")

const load = ({ local }: Context, id: string): Models | undefined => modelsByThread.get(local, id)

const save = ({ local }: Context, id: string, models: Models): void => modelsByThread.set(local, id, models)

/** Undefined for the model that the thread began with. */
export function modelOfTurn(context: Context, id: string, turnId: string | null | undefined): string | undefined {
  const models = load(context, id)
  return models?.turnId !== undefined && models.turnId === turnId ? models.ofTurn : models?.next
}

export function noteNextModel(context: Context, id: string, next: string | undefined): void {
  if (next === undefined) return
  const turnId = latestTurnOf(context, id)
  save(context, id, { next, turnId, ofTurn: modelOfTurn(context, id, turnId) })
}

export function noteRerouted(context: Context, id: string, { turnId, toModel }: Fields): void {
  save(context, id, { next: load(context, id)?.next, turnId: textOf(turnId), ofTurn: textOf(toModel) })
}

export function readSettings(context: Context, id: string, { threadSettings }: Fields): Array<Signal> {
  const { model, effort, cwd } = fieldsOf(threadSettings)
  noteNextModel(context, id, textOf(model))
  return [{ type: "describe", id, model: textOf(model), effort: textOf(effort), cwd: textOf(cwd) }]
}
