// How a caller learns that a child has ended, and what it said. A background child's end comes in a message to the
// caller, or by a call of the caller's own.

import { type EndStatus, type Fields, fieldsOf, type Outcome, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { API_ERROR, HANDBACK_STUB, NO_OUTPUT } from "../endings.ts"
import { between, messageIn, type Notice, noticesIn } from "../notices.ts"
import { END_STATUS } from "../tasks.ts"
import type { RowAuthor } from "./family.ts"
import type { Ending } from "./lives.ts"
import { timeOfRow } from "./rows.ts"
import { teammateEndsIn } from "./teammates.ts"

// What a caller was told that a child said. Claude wraps it, and sometimes puts other words in its place.

const FRAMED = /The report follows:\n((?: {2}.*(?:\n|$)|\n)*)/
const TRAILER = /(?:^|\n)agentId: [\w-]+[^\n]*(?:\n<usage>[^<]*<\/usage>)?\s*$/

/** The report inside the text of a result or of a hand-back. */
export const reportIn = (text: string): string =>
  FRAMED.exec(text)?.[1]?.replace(/^ {2}/gm, "").trimEnd() ?? text.replace(TRAILER, "")

interface Completion {
  readonly said: string | undefined
  /** The size of the child's last request. */
  readonly tokens: number | undefined
  /** Whether this session's API tells usage at all. Some gateways do not. */
  readonly isMetered: boolean
}

/** Some versions call a child completed whose last message was an API error. No model wrote that, so it has no tokens. */
export function outcomeOfSaid({ said, tokens, isMetered }: Completion): Outcome {
  if (!said || NO_OUTPUT.test(said) || HANDBACK_STUB.test(said)) return { status: "completed" }
  const isError = (tokens === 0 && isMetered) || (!tokens && API_ERROR.test(said))
  return isError ? { status: "failed", error: said } : { status: "completed", result: said }
}

const HANDBACK = /^<agent-message from="([^"]+)"[^>]*>\n\[Subagent hand-back\]/

/** A workflow's agents end with it, and its figures are theirs. */
function endTask(id: string, ending: Ending, { family, at }: RowAuthor): Array<Signal> {
  const crew = family.crewOf(id)
  if (crew.length === 0) return family.lives.end(id, ending)
  const withIt: Ending =
    ending.outcome.status === "completed"
      ? { at, outcome: { status: "completed" }, source: "idle" }
      : { at, outcome: { status: "interrupted" }, source: "unloaded" }
  const own = { ...ending, toolCalls: undefined, contextTokens: undefined }
  return [...crew.flatMap((agent) => family.lives.end(agent, withIt)), ...family.lives.end(id, own)]
}

const cutShort = (status: EndStatus, error: string | undefined): Outcome =>
  status === "failed" ? { status, error } : { status }

function readNotice(notice: Notice, isDelivered: boolean, caller: RowAuthor): Array<Signal> {
  const { family, parentId, at } = caller
  const { id, callId, name, key, toolCalls, contextTokens, outputFile } = notice
  const status = END_STATUS.get(notice.status)
  const launch = family.callOf(callId)?.launch
  if (status === undefined) return []
  if (!(notice.isOfAgent || launch !== undefined || family.isPlaced(id)))
    return family.shells.end(id, status, outputFile)
  // The root's queue also holds the notices for its children, so only a call or a delivery shows whose child this is.
  const place = launch ?? (isDelivered ? { parentId, name, spawnCallId: callId } : undefined)
  const placed = place === undefined || family.isPlaced(id) ? [] : family.place(id, place)
  if (outputFile !== undefined && family.isPlaced(id)) placed.push({ type: "describe", id, outputFile })
  const word = { at, key, callId, isDelivered, isOncePerRun: true }
  if (!family.lives.isNew(id, word)) return placed
  // A workflow's result is its script's, which needs no model.
  const isMetered = family.isMetered && notice.isOfAgent
  const outcome =
    status === "completed"
      ? outcomeOfSaid({ said: notice.result, tokens: contextTokens, isMetered })
      : cutShort(status, notice.summary)
  return [...placed, ...endTask(id, { ...word, outcome, toolCalls, contextTokens }, caller)]
}

function readHandback(text: string, isDelivered: boolean, { family, at }: RowAuthor): Array<Signal> {
  const id = HANDBACK.exec(text)?.[1]
  if (id === undefined) return []
  const result = reportIn(text)
  const word = { at, key: `handback:${result}`, isDelivered }
  return family.lives.isNew(id, word) ? family.lives.end(id, { ...word, outcome: { status: "completed", result } }) : []
}

function readTeammates(text: string, isDelivered: boolean, { family, at }: RowAuthor): Array<Signal> {
  return teammateEndsIn(text).flatMap(({ name, outcome, timestamp, isIdle }) => {
    const id = family.teammates.idOf(name)
    const word = {
      at: timeOfRow({ timestamp }) ?? at,
      key: [isIdle, timestamp].join(),
      isDelivered,
      isOncePerRun: isIdle,
    }
    return id !== undefined && family.lives.isNew(id, word) ? family.lives.end(id, { ...word, outcome }) : []
  })
}

export function readMessages(row: Fields, caller: RowAuthor): Array<Signal> {
  const text = messageIn(row)
  if (text === "") return []
  const isDelivered = row.type !== "queue-operation"
  return [
    ...noticesIn(row).flatMap((notice) => readNotice(notice, isDelivered, caller)),
    ...readHandback(text, isDelivered, caller),
    ...readTeammates(text, isDelivered, caller),
  ]
}

/** A shell's id is never placed. A child whose call is not in the files shows by its type. */
function readTask({ task_id, task_type, description }: Fields, outcome: Outcome, caller: RowAuthor): Array<Signal> {
  const { family, parentId, at } = caller
  const id = textOf(task_id)
  if (id === undefined) return []
  if (!family.isPlaced(id) && task_type !== "local_agent") return family.shells.end(id, outcome.status)
  const placed = family.isPlaced(id) ? [] : family.place(id, { parentId, name: textOf(description) })
  return [...placed, ...endTask(id, { at, outcome }, caller)]
}

/** A child's file keeps only the text of a result. The output in it may quote any tag. */
function taskIn(text: string): Fields {
  const [head = ""] = text.split("<output>", 1)
  const [task_id, task_type, status] = ["task_id", "task_type", "status"].map((tag) => between(head, tag))
  const error = between(text.slice(text.lastIndexOf("</output>") + 1), "error")
  return { task_id, task_type, status, error, output: between(text, "output", true)?.trim() }
}

export function readTaskOutput(text: string, result: Fields, caller: RowAuthor): Array<Signal> {
  const task = result.task === undefined ? taskIn(text) : fieldsOf(result.task)
  const status = END_STATUS.get(textOf(task.status) ?? "")
  if (status === undefined) return []
  const said = textOf(task.result) ?? textOf(task.output)
  const outcome =
    status === "completed"
      ? outcomeOfSaid({ said, tokens: undefined, isMetered: false })
      : cutShort(status, textOf(task.error) ?? said)
  return readTask(task, outcome, caller)
}

export const readTaskStop = (result: Fields, caller: RowAuthor): Array<Signal> =>
  readTask(result, { status: "interrupted" }, caller)
