// Commands that outlive their tool call, which Codex calls background terminals. No frame says that a command has become
// one. Its item just stays open while the thread goes on, and completes when its process ends.

import { type Fields, fieldsOf, type Signal, type TaskSignal, textOf } from "@agent-rollcall/core/adapter"
import { asText, jsonEntries } from "@agent-rollcall/core/internal"
import { type Context, isRecent, noteHeard } from "./context.ts"
import { isBehind } from "./unseen.ts"

type Memory = Pick<Context, "local">

/** Snapshots hold this, so only add to it. */
export interface Command {
  readonly id: string
  readonly command?: string | undefined
  /** A command that needed approval shows none until it has ended. */
  readonly processId?: string | undefined
  readonly at?: number | undefined
  /** The open request for its approval. */
  readonly awaits?: string | undefined
}

/** The commands whose calls have not returned, and those that are tasks. A thread with none has no entry. */
type Place = "calling" | "background"

const PLACES = {
  calling: jsonEntries<ReadonlyArray<Command>>("calling:"),
  background: jsonEntries<ReadonlyArray<Command>>("background:"),
}

const load = ({ local }: Memory, place: Place, threadId: string): ReadonlyArray<Command> =>
  PLACES[place].get(local, threadId) ?? []

const save = ({ local }: Memory, place: Place, threadId: string, commands: ReadonlyArray<Command>): void =>
  commands.length === 0 ? PLACES[place].delete(local, threadId) : PLACES[place].set(local, threadId, commands)

export const commandsOf = (memory: Memory, threadId: string): Array<Command> => [
  ...load(memory, "background", threadId),
  ...load(memory, "calling", threadId),
]

export const isCalling = (memory: Memory, threadId: string, itemId: unknown): boolean =>
  load(memory, "calling", threadId).some(({ id }) => id === itemId)

// ---- As tasks

const IN_A_SHELL = /^\S*sh -l?c ((?:'[^']*'|"(?:[^"\\]|\\[^])*"|[^\s'"\\])+)$/
const QUOTED = /'([^']*)'|"((?:[^"\\]|\\[^])*)"/g
const LONGEST_UNWRAPPED = 10_000

/** What the model wrote, without the `bash -lc '…'` that Codex puts around it. */
function scriptIn(command: string | undefined): string | undefined {
  const word = command && command.length <= LONGEST_UNWRAPPED ? IN_A_SHELL.exec(command)?.[1] : undefined
  return (
    word?.replace(QUOTED, (_, single?: string, double = "") => single ?? double.replace(/\\([$`"\\])/g, "$1")) ??
    command
  )
}

export const taskIdOf = (threadId: string, itemId: string): string => `${threadId}:${itemId}`

export const runningTask = (threadId: string, { id, command, processId }: Command): TaskSignal => ({
  type: "task",
  id: threadId,
  taskId: taskIdOf(threadId, id),
  status: "running",
  kind: "shell",
  description: scriptIn(command),
  handle: processId,
})

/** SIGINT, SIGKILL and SIGTERM. A command that Codex ends gets -1 or SIGKILL's code, whichever it notes first. */
const OF_A_STOP = new Set<unknown>([-1, 130, 137, 143])

export function endedTask(threadId: string, itemId: string, { status, exitCode }: Fields): TaskSignal {
  const end = OF_A_STOP.has(exitCode) ? "interrupted" : exitCode || status !== "completed" ? "failed" : "completed"
  return { type: "task", id: threadId, taskId: taskIdOf(threadId, itemId), status: end, ifListed: true }
}

type Loss = Pick<TaskSignal, "status" | "source">

export const UNLOADED: Loss = { status: "interrupted", source: "unloaded" }
export const CLEANED: Loss = { status: "interrupted", source: "lost_sight" }
export const OUT_OF_SIGHT: Loss = { status: "unknown", source: "lost_sight" }

/** For commands whose own ends will not be heard. */
export function commandsLost(
  memory: Memory,
  threadId: string,
  loss: Loss,
  isLost: (command: Command) => boolean = () => true,
): Array<Signal> {
  const lost = load(memory, "background", threadId).filter(isLost)
  for (const place of ["calling", "background"] as const) {
    const commands = load(memory, place, threadId)
    if (commands.some(isLost))
      save(
        memory,
        place,
        threadId,
        commands.filter((command) => !isLost(command)),
      )
  }
  return lost.map(({ id }) => ({ type: "task", id: threadId, taskId: taskIdOf(threadId, id), ifListed: true, ...loss }))
}

// ---- Following them

export function commandBegan(memory: Memory, threadId: string, command: Command): void {
  const calling = load(memory, "calling", threadId)
  if (!calling.some(({ id }) => id === command.id)) save(memory, "calling", threadId, [...calling, command])
}

export function commandEnded(memory: Memory, threadId: string, itemId: string, item: Fields): Array<Signal> {
  noteHeard(memory, "commands", threadId)
  for (const place of ["calling", "background"] as const) {
    const commands = load(memory, place, threadId)
    const others = commands.filter(({ id }) => id !== itemId)
    if (others.length === commands.length) continue
    save(memory, place, threadId, others)
    if (place === "calling") return []
  }
  return [endedTask(threadId, itemId, item)]
}

/** The thread has gone on, so what still runs does so in the background. A frame from before a command is a repeat. */
export function callsReturned(memory: Memory, threadId: string, at?: number): Array<Signal> {
  const calling = load(memory, "calling", threadId)
  const left = calling.filter((command) => command.awaits === undefined && (at ?? Infinity) >= (command.at ?? 0))
  if (left.length === 0) return []
  const tasks = load(memory, "background", threadId).filter(({ id }) => !left.some((command) => command.id === id))
  save(
    memory,
    "calling",
    threadId,
    calling.filter((command) => !left.includes(command)),
  )
  save(memory, "background", threadId, [...tasks, ...left.map(({ id }) => ({ id }))])
  return left.map((command) => ({ ...runningTask(threadId, command), openCallId: command.id }))
}

function noteApproval(memory: Memory, threadId: string, isMeant: (command: Command) => boolean, awaits?: string): void {
  const calling = load(memory, "calling", threadId)
  if (!calling.some(isMeant)) return
  save(
    memory,
    "calling",
    threadId,
    calling.map((command) => (isMeant(command) ? { ...command, awaits } : command)),
  )
}

/** A running command may ask too, as for the network. */
export const approvalAsked = (memory: Memory, threadId: string, requestId: string, { itemId }: Fields): void =>
  noteApproval(memory, threadId, ({ id, processId }) => id === itemId && processId === undefined, requestId)

function turnEnded(context: Context, threadId: string, at: number | undefined): Array<Signal> {
  // Older versions also have commands with no terminal, which end with their turn.
  const isOver = (command: Command): boolean =>
    (at ?? Infinity) >= (command.at ?? 0) &&
    (command.awaits !== undefined || (command.processId === undefined && !isRecent(context)))
  const calling = load(context, "calling", threadId)
  if (calling.some(isOver))
    save(
      context,
      "calling",
      threadId,
      calling.filter((command) => !isOver(command)),
    )
  return callsReturned(context, threadId, at)
}

const NO_TERMINAL = new Set<unknown>(["userShell", "unifiedExecInteraction"])

function itemStarted(context: Context, threadId: string, item: Fields, at: number | undefined) {
  const { type, id } = item
  if (type === "reasoning" || type === "agentMessage") {
    return isRecent(context) ? undefined : callsReturned(context, threadId, at)
  }
  if (type !== "commandExecution" || typeof id !== "string" || NO_TERMINAL.has(item.source)) return undefined
  if (isBehind(context, threadId, at)) return undefined
  commandBegan(context, threadId, { id, command: textOf(item.command), processId: textOf(item.processId), at })
  return undefined
}

export function tasksInFrame(
  method: string,
  params: Fields,
  threadId: string,
  at: number | undefined,
  context: Context,
): ReadonlyArray<Signal> | undefined {
  switch (method) {
    case "item/started":
      return itemStarted(context, threadId, fieldsOf(params.item), at)
    case "item/completed": {
      const item = fieldsOf(params.item)
      const isCommand = item.type === "commandExecution"
      return isCommand && typeof item.id === "string" ? commandEnded(context, threadId, item.id, item) : undefined
    }
    // A recent version sends a call's usage once its tools have returned. Older ones do not wait.
    case "thread/tokenUsage/updated":
      return isRecent(context) ? callsReturned(context, threadId, at) : undefined
    case "turn/completed":
      return turnEnded(context, threadId, at)
    case "serverRequest/resolved":
      return void noteApproval(context, threadId, ({ awaits }) => awaits === asText(params.requestId))
    case "thread/status/changed":
      if (fieldsOf(params.status).type !== "notLoaded" || isBehind(context, threadId, at)) return undefined
      return commandsLost(context, threadId, UNLOADED)
    default:
      return undefined
  }
}
