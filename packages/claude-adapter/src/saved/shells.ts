// The shells and monitors of a saved session. One begins with the result of its call, and ends by a notice, which may
// be in another file than that call, and may be read first.

import { type EndStatus, type Fields, type Signal, type TaskSignal, textOf } from "@agent-rollcall/core/adapter"
import { shellLaunchIn } from "../shells.ts"

/** A call that may leave something running. */
export interface ShellCall {
  readonly kind: "shell" | "monitor"
  readonly description: string | undefined
  readonly isBackground: boolean
}

const MONITOR_STARTED = /^Monitor started \(task ([\w-]+)/
const ENDS_WITH_ANSWER = /(?:terminated|stopped) when you give your final response/

export function shellCallOf(tool: string | undefined, input: Fields): ShellCall | undefined {
  if (tool !== "Bash" && tool !== "PowerShell" && tool !== "Monitor") return undefined
  const description = textOf(input.description) ?? textOf(input.command)
  return { kind: tool === "Monitor" ? "monitor" : "shell", description, isBackground: input.run_in_background === true }
}

/** A child's file keeps only the text of a result, which for a command in the foreground is whatever it printed. */
function launchIn({ kind, isBackground }: ShellCall, text: string, result: Fields | undefined) {
  if (kind === "monitor") return { taskId: textOf(result?.taskId) ?? MONITOR_STARTED.exec(text)?.[1] }
  const told = shellLaunchIn(text)
  const outputFile = textOf(result?.backgroundOutputPath) ?? told?.outputFile
  if (result !== undefined) return { taskId: textOf(result.backgroundTaskId), outputFile }
  return { taskId: isBackground || !text.startsWith("Command running") ? told?.taskId : undefined, outputFile }
}

type End = Pick<TaskSignal, "status" | "outputFile">

export class Shells {
  readonly #owners = new Map<string, string>()
  readonly #earlyEnds = new Map<string, End>()
  /** By foreground child: the tasks that Claude kills, with no notice, when that child ends. */
  readonly #bound = new Map<string, Array<string>>()

  begin(id: string, call: ShellCall, text: string, result: Fields | undefined): Array<Signal> {
    const { taskId, ...told } = launchIn(call, text, result)
    if (taskId === undefined) return []
    this.#owners.set(taskId, id)
    if (ENDS_WITH_ANSWER.test(text) || result?.endsWithFinalResponse === true) {
      this.#bound.set(id, [...(this.#bound.get(id) ?? []), taskId])
    }
    const { kind, description } = call
    const began: Signal = { type: "task", id, taskId, status: "running", kind, description, ...told }
    const end = this.#earlyEnds.get(taskId)
    return end === undefined ? [began] : [began, { type: "task", id, taskId, ...end }]
  }

  end(taskId: string, status: EndStatus, outputFile?: string): Array<Signal> {
    const id = this.#owners.get(taskId)
    if (id !== undefined) return [{ type: "task", id, taskId, status, outputFile }]
    if (!this.#earlyEnds.has(taskId)) this.#earlyEnds.set(taskId, { status, outputFile })
    return []
  }

  afterRunOf(id: string): Array<Signal> {
    const bound = this.#bound.get(id) ?? []
    this.#bound.delete(id)
    return bound.map((taskId) => ({ type: "task", id, taskId, status: "interrupted", source: "call_returned" }))
  }
}
