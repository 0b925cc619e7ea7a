// Stops one background terminal, and reads back which of a thread's are still running.

import { type ControlContext, fieldsOf, type Signal, type TaskRef, textOf } from "@agent-rollcall/core/adapter"
import {
  callsReturned,
  type Command,
  commandBegan,
  commandsLost,
  commandsOf,
  OUT_OF_SIGHT,
  taskIdOf,
  UNLOADED,
} from "../commands.ts"
import { type Asker, listAll, unlessRefused } from "./ask.ts"

async function listTerminals({ request }: Asker, threadId: string): Promise<Array<Command>> {
  const listed = await listAll(request, "thread/backgroundTerminals/list", { threadId })
  return listed
    .map(fieldsOf)
    .flatMap(({ itemId: id, command, processId }) =>
      typeof id === "string" ? [{ id, command: textOf(command), processId: textOf(processId) }] : [],
    )
}

export async function stopTask(context: ControlContext, { id: taskId, owner, handle }: TaskRef): Promise<void> {
  const { id: threadId } = owner
  const isMeant = ({ id }: Command): boolean => taskIdOf(threadId, id) === taskId
  const processId = handle ?? (await listTerminals(context, threadId)).find(isMeant)?.processId
  const answer = processId && (await context.request("thread/backgroundTerminals/terminate", { threadId, processId }))
  // It had ended already. If its own end is still on its way, that replaces this one.
  if (!answer || fieldsOf(answer).terminated === false)
    context.signal(commandsLost(context, threadId, OUT_OF_SIGHT, isMeant))
}

export interface Owner {
  readonly id: string
  readonly isLoaded: boolean
  readonly isWorking: boolean
  /** Whether it did anything out of sight. */
  readonly wasMissed: boolean
}

/** For a thread that is followed again: what has ended out of sight, and what has begun. */
export async function readBackTerminals(
  context: ControlContext,
  { id, isLoaded, isWorking, wasMissed }: Owner,
): Promise<void> {
  const before = new Set(commandsOf(context, id).map((command) => command.id))
  const tell = (signals: ReadonlyArray<Signal>): void => (signals.length > 0 ? context.signal(signals) : undefined)
  if (!isLoaded) return tell(commandsLost(context, id, UNLOADED, (command) => before.has(command.id)))
  if (before.size === 0 && !wasMissed) return
  const running = await listTerminals(context, id).catch(unlessRefused)
  // With no list, a command that has ended unseen cannot be told from one that runs.
  const isGone = (command: Command): boolean =>
    before.has(command.id) && command.awaits === undefined && !running?.some((each) => each.id === command.id)
  const lost = commandsLost(context, id, OUT_OF_SIGHT, isGone)
  const fresh = running?.filter((command) => !before.has(command.id)) ?? []
  for (const command of fresh) commandBegan(context, id, command)
  // The list also has the command that a working thread waits for.
  tell([
    ...lost,
    ...(lost.length > 0 ? [{ type: "unheard", id } as const] : []),
    ...(isWorking ? [] : callsReturned(context, id)),
  ])
}
