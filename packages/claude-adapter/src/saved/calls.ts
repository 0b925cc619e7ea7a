// What a caller's file says of its children: the calls that run them, and the results of those calls.

import { type Fields, fieldsOf, type Outcome, parseJson, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { isAgentTool } from "../identities.ts"
import { contentText, STOPPED_CALL, tokensOf } from "../messages.ts"
import { END_STATUS } from "../tasks.ts"
import { countOf } from "../figures.ts"
import { Usage } from "../wire.ts"
import { outcomeOfSaid, readMessages, readTaskOutput, readTaskStop, reportIn } from "./ends.ts"
import type { AgentLaunch, RowAuthor, SavedCall } from "./family.ts"
import type { Call } from "./lives.ts"
import { shellCallOf } from "./shells.ts"

interface Returned {
  readonly call: SavedCall
  readonly launch: AgentLaunch
  readonly text: string
  /** The row's `toolUseResult`. A child's file keeps only the text. */
  readonly result: Fields
}

const checkUsage = shapeChecker(Usage)

/** The report in a result's text is indented, so it cannot forge these lines. */
const AGENT_ID = /^agentId: ([\w-]+)/gm
const SIZE = /^<usage>(?:subagent|total)_tokens: (\d{1,15})$/gm
const RESUMABLE_ID = /\bto: '([\w-]+)'/
const LAUNCHED = "Async agent launched"
const FAILED_AT_WORK = /^(?:Agent terminated early|No assistant messages found)/

const lastMatch = (pattern: RegExp, text: string): string | undefined => [...text.matchAll(pattern)].at(-1)?.[1]

function readCall({ id, name, input }: Fields, { family, parentId, at }: RowAuthor): Array<Signal> {
  if (typeof id !== "string") return []
  const tool = textOf(name)
  if (!isAgentTool(tool)) return family.open({ id, at, tool, shell: shellCallOf(tool, fieldsOf(input)) })
  const { description, subagent_type: role, prompt } = fieldsOf(input)
  const details = { name: textOf(description), role: textOf(role), prompt: textOf(prompt) }
  return family.open({ id, at, tool, launch: { parentId, spawnCallId: id, ...details } })
}

/** A call that was refused before its child began has none. One that ran, and names no child, lends it its own id. */
function readFailure({ call, launch, text }: Returned, row: Fields, { family, at }: RowAuthor): Array<Signal> {
  const hasRun = row.toolCallEnded === "stopped_during_run" || FAILED_AT_WORK.test(text)
  const known = family.childOf(call.id) ?? family.beganDuring(call, at)
  const id = known ?? (hasRun ? (RESUMABLE_ID.exec(text)?.[1] ?? call.id) : undefined)
  if (id === undefined) return []
  const wasStopped = STOPPED_CALL.test(text) || row.toolDenialKind === "interrupted"
  const outcome: Outcome = wasStopped ? { status: "interrupted" } : { status: "failed", error: text }
  const began = [...family.lives.begin(id, call), ...family.place(id, launch)]
  return [
    ...began,
    ...family.lives.end(id, { at, callId: call.id, outcome, source: "call_returned" }),
    ...family.shells.afterRunOf(id),
  ]
}

function readReturn({ call, launch, text, result }: Returned, { family, at }: RowAuthor): Array<Signal> {
  const named = textOf(result.agentId) ?? lastMatch(AGENT_ID, text)
  const id = named ?? family.childOf(call.id) ?? family.beganDuring(call, at) ?? call.id
  const details = {
    role: launch.role ?? textOf(result.agentType),
    model: textOf(result.resolvedModel),
    outputFile: textOf(result.outputFile),
    cwd: textOf(result.worktreePath),
  }
  const began = [...family.lives.begin(id, call), ...family.place(id, { ...launch, ...details })]
  const status = textOf(result.status) ?? (text.startsWith(LAUNCHED) ? "async_launched" : "completed")
  if (status !== "completed" && status !== "forked") return began
  const said = textOf(result.result) ?? (result.content === undefined ? reportIn(text) : contentText(result.content))
  const usage = result.usage === undefined ? undefined : checkUsage(result.usage)
  const lastRequest = usage === undefined || usage instanceof WrongShape ? undefined : tokensOf(usage)
  const contextTokens = countOf(result.totalTokens ?? Number(lastMatch(SIZE, text)))
  const tokens = lastRequest?.inputTokens || contextTokens
  const outcome = outcomeOfSaid({ said, tokens, isMetered: family.isMetered })
  const sizes = { toolCalls: countOf(result.totalToolUseCount), contextTokens, lastRequest }
  return [
    ...began,
    ...family.lives.end(id, { at, callId: call.id, outcome, source: "call_returned", ...sizes }),
    ...family.shells.afterRunOf(id),
  ]
}

function readTeammate({ call, launch, result }: Returned, { family }: RowAuthor): Array<Signal> {
  const address = textOf(result.agent_id) ?? textOf(result.teammate_id) ?? call.id
  const name = textOf(result.name) ?? address.replace(/@.*/, "")
  const id = family.childOf(call.id) ?? family.teammates.claim(name, textOf(launch.prompt), address)
  return [...family.lives.begin(id, call), ...family.place(id, { ...launch, model: textOf(result.model) })]
}

function readWorkflow(taskId: string, call: Call, result: Fields, { family, parentId }: RowAuthor): Array<Signal> {
  const place = { parentId, spawnCallId: call.id, name: textOf(result.summary), role: "workflow" }
  const began = [...family.lives.begin(taskId, call), ...family.place(taskId, place)]
  return [...began, ...family.launchWorkflow(taskId, textOf(result.runId) ?? taskId)]
}

function resumedBy(result: Fields): string | undefined {
  const isResuming = textOf(result.message)?.startsWith("Resuming agent")
  return textOf(result.resumedAgentId) ?? (isResuming ? textOf(fieldsOf(result.pin).id) : undefined)
}

function readResult(block: Fields, row: Fields, given: Fields | undefined, caller: RowAuthor): Array<Signal> {
  const { family, parentId, at } = caller
  const spawnCallId = textOf(block.tool_use_id)
  if (spawnCallId === undefined) return []
  const open = family.close(spawnCallId)
  const call = open ?? { id: spawnCallId, at }
  const tool = block.is_error === true ? undefined : open?.tool
  // These two answer in JSON, so their text has it all.
  const isJson = given === undefined && (tool === "SendMessage" || tool === "TaskStop")
  const result = fieldsOf(isJson ? parseJson(contentText(block.content)) : given)
  if (tool !== undefined && open?.shell)
    return family.shells.begin(parentId, open.shell, contentText(block.content), given)
  if (tool === "TaskStop") return readTaskStop(result, caller)
  // What older versions have in place of TaskStop and TaskOutput.
  if (tool === "KillShell" || tool === "BashOutput") {
    const id = textOf(result.shell_id) ?? textOf(result.shellId)
    const status = tool === "KillShell" ? "interrupted" : END_STATUS.get(textOf(result.status) ?? "")
    return id === undefined || status === undefined ? [] : family.shells.end(id, status)
  }
  if (tool === "TaskOutput" || "retrieval_status" in result)
    return readTaskOutput(contentText(block.content), result, caller)
  const resumed = resumedBy(result)
  if (resumed !== undefined) return family.lives.begin(resumed, call)
  const taskId = result.taskType === "local_workflow" ? textOf(result.taskId) : undefined
  if (taskId !== undefined) return readWorkflow(taskId, call, result, caller)
  // A forked skill runs a child with no Agent call.
  const hasChild =
    Boolean(result.agentId && result.status) || (block.is_error === true && family.childOf(spawnCallId) !== undefined)
  const other = { parentId, spawnCallId, name: textOf(result.description), prompt: textOf(result.prompt) }
  const launch = open?.launch ?? (hasChild || result.status === "teammate_spawned" ? other : undefined)
  if (launch === undefined) return []
  const returned = { call, launch, text: contentText(block.content), result }
  if (block.is_error === true) return readFailure(returned, row, caller)
  return result.status === "teammate_spawned" ? readTeammate(returned, caller) : readReturn(returned, caller)
}

export function readCalls(row: Fields, caller: RowAuthor): Array<Signal> {
  const signals = readMessages(row, caller)
  const { content, usage } = fieldsOf(row.message)
  if (!Array.isArray(content)) return signals
  caller.family.isMetered ||= Boolean(fieldsOf(usage).output_tokens)
  const result = content.length === 1 && row.toolUseResult !== undefined ? fieldsOf(row.toolUseResult) : undefined
  for (const block of content.map(fieldsOf)) {
    if (block.type === "tool_use") signals.push(...readCall(block, caller))
    else if (block.type === "tool_result") signals.push(...readResult(block, row, result, caller))
  }
  return signals
}
