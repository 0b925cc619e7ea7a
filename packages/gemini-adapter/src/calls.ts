// What a thread's tool calls tell of its children and its background shells. A call names its child only in some
// sessions, and only once it is over. Otherwise they are matched by time and prompt.

import { fieldsOf, type Outcome, parseJson, type Signal, type SpawnSign, textOf } from "@agent-rollcall/core/adapter"
import type { Message, ToolCall } from "./wire.ts"
import { type Context, isOver, outputOf, resultIn, timeOf } from "./rows.ts"

const ABORTED = /operation was aborted|cancelled by (?:the )?user/i
const FAILED = /^Subagent '[^'\n]*' failed\. Error: /
const FINISHED = /^Subagent '[^'\n]*' finished\.\nTermination Reason: (\w+)\nResult:\n/
const IN_BACKGROUND = /^(?:<[^>\n]+>\s*)?Command (?:is running in background\.|moved to background) \(?PID: \d+/

/** A child has one run: Gemini has no follow-ups. */
export const ONLY_RUN = { key: "only", sorts: false }

/** A child whose file has been read, and that no finished call has been matched with. */
interface Unmatched {
  readonly id: string
  readonly at: number
}

const unmatchedOf = (parentId: string, { memory }: Context): Array<Unmatched> =>
  JSON.parse(memory.get(`unmatched:${parentId}`) ?? "[]")

function keepUnmatched(parentId: string, children: Array<Unmatched>, { memory }: Context): void {
  memory.set(`unmatched:${parentId}`, JSON.stringify(children))
}

/** The finished calls that found no child, each with the time of its message. A file that is followed may be found late. */
const orphansOf = (parentId: string, { memory }: Context): Array<[call: ToolCall, calledAt: number]> =>
  JSON.parse(memory.get(`orphans:${parentId}`) ?? "[]")

const ORPHANS_KEPT = 32

function keepOrphan(call: ToolCall, calledAt: number, parentId: string, context: Context): void {
  const { id, name, status, timestamp, args, resultDisplay } = call
  const { agent_name, prompt } = fieldsOf(args)
  const { state, isSubagentProgress } = fieldsOf(resultDisplay)
  const kept: ToolCall = {
    id,
    name,
    status,
    timestamp,
    args: { agent_name: textOf(agent_name), prompt: textOf(prompt) },
    result: outputOf(call),
    resultDisplay: { state: textOf(state), isSubagentProgress: isSubagentProgress === true },
  }
  const others = orphansOf(parentId, context).filter(([other]) => other.id !== id)
  context.memory.set(`orphans:${parentId}`, JSON.stringify([...others.slice(1 - ORPHANS_KEPT), [kept, calledAt]]))
}

/** Gives the child's end, if its call is already over. */
export function noteChild(parentId: string, prompt: string, at: number, context: Context): Array<Signal> {
  const { file, memory } = context
  memory.set(`prompt:${file.id}`, prompt)
  if (memory.get(`matched:${file.id}`) !== undefined) return []
  keepUnmatched(parentId, [...unmatchedOf(parentId, context), { id: file.id, at }], context)
  return orphansOf(parentId, context).flatMap(([call, calledAt]) => onSpawn(call, calledAt, parentId, context))
}

const hasRun = (call: ToolCall): boolean => fieldsOf(call.resultDisplay).isSubagentProgress === true

/** Earlier versions have a tool for each agent. */
const isSpawn = (call: ToolCall): boolean =>
  call.name === "invoke_agent" || "agent_name" in fieldsOf(call.args) || Boolean(call.agentId) || hasRun(call)

/** The children that this call may have spawned, the likeliest first. An agent's definition may wrap the prompt, or drop it. */
function candidatesFor(call: ToolCall, calledAt: number, parentId: string, context: Context): Array<string> {
  const endedAt = (isOver(call) && timeOf(call.timestamp)) || Infinity
  const inTime = unmatchedOf(parentId, context).flatMap(({ id, at }) => (at >= calledAt && at <= endedAt ? [id] : []))
  const prompt = textOf(fieldsOf(call.args).prompt)
  const told = (id: string) => context.memory.get(`prompt:${id}`) ?? ""
  const matches = [
    inTime.filter((id) => told(id) === prompt),
    inTime.filter((id) => prompt && told(id).includes(prompt)),
  ]
  return matches.find((ids) => ids.length > 0) ?? (hasRun(call) || isAborted(call) ? inTime : [])
}

export const isAborted = (call: ToolCall): boolean =>
  call.status === "cancelled" || (call.status === "error" && ABORTED.test(outputOf(call)))

/** The call's own status is `success` whatever became of the child. */
function outcomeOf(call: ToolCall): Outcome {
  const { state, terminateReason } = fieldsOf(call.resultDisplay)
  const output = outputOf(call)
  const [heading = "", reason = terminateReason] = FINISHED.exec(output) ?? []
  const said = output.slice(heading.length)
  if (isAborted(call) || state === "cancelled" || reason === "ABORTED") return { status: "interrupted" }
  if (state === "error" || call.status === "error" || FAILED.test(output)) {
    return { status: "failed", error: output.replace(FAILED, "") }
  }
  if (reason === "GOAL") return { status: "completed", result: resultIn(parseJson(said) ?? said) }
  // It ran out of time or turns, or never handed in a result.
  return typeof reason === "string" ? { status: "failed", error: said || reason } : { status: "unknown" }
}

const hasBegun = (call: ToolCall): boolean =>
  call.status === "success" || hasRun(call) || (call.status === "error" && isAborted(call))

function onSpawn(call: ToolCall, calledAt: number, parentId: string, context: Context): Array<Signal> {
  const { memory } = context
  const { agent_name: agent, prompt } = fieldsOf(call.args)
  const name = textOf(agent) ?? call.name
  const key = `call:${parentId}:${calledAt}:${call.id}`
  if (memory.get(key) !== undefined) return []
  const candidates = candidatesFor(call, calledAt, parentId, context)
  const id = textOf(call.agentId) ?? candidates[0]
  if (id === undefined && hasBegun(call)) keepOrphan(call, calledAt, parentId, context)
  if (id === undefined) return []
  if (!isOver(call)) return candidates.length === 1 ? [{ type: "describe", id, name, role: name }] : []
  memory.set(key, id)
  memory.set(`matched:${id}`, "")
  const others = unmatchedOf(parentId, context).filter((child) => child.id !== id)
  keepUnmatched(parentId, others, context)
  const end = { id, run: ONLY_RUN, ...outcomeOf(call) }
  // Until the child's own file shows the success, some of its spend may be unread.
  const isAhead = end.status === "completed" && memory.get(`result:${id}`) === undefined
  return [
    { type: "register", id, parentId, spawnCallId: call.id, name, role: name, prompt: textOf(prompt) },
    isAhead ? { type: "hint", source: "call_returned", ...end } : { type: "report", ...end },
  ]
}

/** No row tells how such a shell ends. */
function onShell(call: ToolCall, id: string): Array<Signal> {
  if (call.name !== "run_shell_command" || !IN_BACKGROUND.test(outputOf(call))) return []
  const description = textOf(fieldsOf(call.args).command)
  return [{ type: "task", id, taskId: `${id}:${call.id}`, kind: "shell", description, status: "running" }]
}

export const readCalls = ({ toolCalls, timestamp }: Message, context: Context): Array<Signal> =>
  (toolCalls ?? []).flatMap((call) =>
    isSpawn(call) ? onSpawn(call, Date.parse(timestamp), context.file.id, context) : onShell(call, context.file.id),
  )

function signsOf(call: ToolCall): Array<SpawnSign> {
  const called = { id: call.id, state: "called" } as const
  if (!isOver(call)) return [called]
  return [called, { id: call.id, state: hasBegun(call) ? "returned" : "refused" }]
}

export const spawnsIn = ({ toolCalls }: Message): Array<SpawnSign> => (toolCalls ?? []).filter(isSpawn).flatMap(signsOf)
