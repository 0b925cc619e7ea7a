// What a child thought and planned, live or saved: its thinking blocks, and the calls by which it keeps a list of steps.

import { type Fields, fieldsOf, type PlanStep, textOf, type Thought } from "@agent-rollcall/core/adapter"
import type { Block } from "./wire.ts"

/** A step that `TaskCreate` made. Only that call's result gives the number by which `TaskUpdate` names it. */
export interface NumberedStep extends PlanStep {
  readonly callId: string
  readonly number?: string | undefined
}

/** Where one child's steps are kept between its calls. */
export interface StepList {
  readonly get: () => ReadonlyArray<NumberedStep>
  readonly set: (steps: ReadonlyArray<NumberedStep>) => void
}

/** Each version of a plan repeats all its steps. */
const STEPS_KEPT = 200
const CREATED = /^Task #(\S+) created/

const statusOf = (status: unknown): PlanStep["status"] | undefined =>
  status === "pending" || status === "in_progress" || status === "completed" ? status : undefined

function todosIn({ todos }: Fields): Array<PlanStep> | undefined {
  if (!Array.isArray(todos)) return undefined
  return todos.map(fieldsOf).flatMap(({ content, status }) => {
    const text = textOf(content)
    return text === undefined ? [] : { text, status: statusOf(status) ?? "pending" }
  })
}

function afterCreate(steps: ReadonlyArray<NumberedStep>, callId: string, { subject }: Fields) {
  const text = textOf(subject)
  if (text === undefined || steps.some((step) => step.callId === callId)) return undefined
  const step: NumberedStep = { callId, text, status: "pending" }
  return [...steps, step].slice(-STEPS_KEPT)
}

/** The list is the session's, so a child may take up a step that another made, and know only its number. */
function afterUpdate(steps: ReadonlyArray<NumberedStep>, callId: string, { taskId, subject, status }: Fields) {
  const number = textOf(taskId)
  const known = steps.find((step) => step.number === number)
  if (number === undefined || (subject === undefined && status === undefined)) return undefined
  if (status === "deleted") return known && steps.filter((step) => step !== known)
  const text = textOf(subject) ?? known?.text ?? `Task #${number}`
  const step: NumberedStep = { callId, ...known, number, text, status: statusOf(status) ?? known?.status ?? "pending" }
  return known ? steps.map((each) => (each === known ? step : each)) : [...steps, step].slice(-STEPS_KEPT)
}

function stepsAfter(callId: string, { name, input }: Block, list: StepList): ReadonlyArray<PlanStep> | undefined {
  if (name === "TodoWrite") return todosIn(fieldsOf(input))
  if (name !== "TaskCreate" && name !== "TaskUpdate") return undefined
  const steps = (name === "TaskCreate" ? afterCreate : afterUpdate)(list.get(), callId, fieldsOf(input))
  if (steps !== undefined) list.set(steps)
  return steps?.map(({ text, status }) => ({ text, status }))
}

function noteResult({ tool_use_id: callId, content, is_error: isError }: Block, list: StepList): void {
  const number = typeof content === "string" ? CREATED.exec(content)?.[1] : undefined
  if (number === undefined && !isError) return
  const steps = list.get()
  const made = steps.find((step) => step.callId === callId && step.number === undefined)
  if (made === undefined) return
  list.set(steps.flatMap((step) => (step !== made ? step : isError ? [] : { ...step, number })))
}

/** Give it each block of a child's messages, in order. */
export function thoughtIn(block: Block, textId: string, list: StepList): Thought | undefined {
  const { type, id } = block
  if (type === "tool_result") noteResult(block, list)
  const text = type === "thinking" ? textOf(block.thinking) : undefined
  if (text !== undefined) return { kind: "reasoning", id: textId, text }
  if (type !== "tool_use" || !id) return undefined
  const steps = stepsAfter(id, block, list)
  return steps && { kind: "plan", id, text: null, steps }
}
