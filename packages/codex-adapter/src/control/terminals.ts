// Stops one background terminal, and reads back which of a thread's are still running.

import { type ControlContext, fieldsOf, type TaskRef, textOf } from "@agent-rollcall/core/adapter"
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
import { watch } from "../context.ts"
import { unheard } from "../unseen.ts"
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

/** A list may be overtaken by the end of a command that is in it. */
async function listAfresh(context: ControlContext, id: string): Promise<Array<Command> | undefined> {
  for (;;) {
    const hasOneEnded = watch(context, "commands", id)
    const running = await listTerminals(context, id).catch(unlessRefused)
    if (!running?.length || !hasOneEnded()) return running
  }
}

export interface Owner {
  readonly id: string
  readonly isLoaded: boolean
  readonly isWorking: boolean
  /** Whether it did anything out of sight. */
  readonly wasMissed: boolean
  /** Whether a call of its has returned, or its turn has ended, since it is followed again. */
  readonly hasGoneOn: () => boolean
}

/** For a thread that is followed again: what has ended out of sight, and what has begun. */
export async function readBackTerminals(context: ControlContext, owner: Owner): Promise<void> {
  const { id, isLoaded, isWorking } = owner
  const before = new Set(commandsOf(context, id).map((command) => command.id))
  if (before.size === 0 && !(isLoaded && owner.wasMissed)) return
  const running = isLoaded ? await listAfresh(context, id) : []
  // With no list, a command that has ended unseen cannot be told from one that runs.
  const isGone = (command: Command): boolean =>
    before.has(command.id) && command.awaits === undefined && !running?.some((each) => each.id === command.id)
  const signals = commandsLost(context, id, isLoaded ? OUT_OF_SIGHT : UNLOADED, isGone)
  if (signals.length > 0) signals.push(unheard(id))
  for (const command of running ?? []) if (!before.has(command.id)) commandBegan(context, id, command)
  // The list also has the command that a working thread waits for. Those that it added bear no time.
  if (!isWorking || owner.hasGoneOn()) signals.push(...callsReturned(context, id, isWorking ? 0 : undefined))
  if (signals.length > 0) context.signal(signals)
}
