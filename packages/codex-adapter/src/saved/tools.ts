// What the model's own calls tell, and no saved item does: that a command went on in the background, and its plans.

import { type Fields, fieldsOf, parseJson, type Signal, textOf, type Wants } from "@agent-rollcall/core/adapter"
import { asText } from "@agent-rollcall/core/internal"
import { endedTask, runningTask } from "../commands.ts"
import { readPlan } from "../thoughts.ts"
import { objectIn } from "./rows.ts"

const RUNNING = "Process running with session ID "
const STATE = /^Process (?:running with session ID (\d+)|exited with code (-?\d+))$/m
const ABORTED = /^(?:Wall time: .*\n)?aborted by user/

/** A row names its tool, or tells the state of a process, within so many characters. */
const HEAD = 400
const CALLS_KEPT = 64

export class SavedTools {
  readonly #id: string
  readonly #wants: Wants | undefined
  readonly #memory = { local: new Map<string, string>() }
  /** The latest calls. Few are ever needed, so those that were skimmed stay text. */
  readonly #calls: Array<Fields | string> = []
  /** The item of each command in the background, by its process. */
  readonly #running = new Map<string, string>()

  constructor(id: string, wants: Wants | undefined) {
    this.#id = id
    this.#wants = wants
  }

  /** False if the row has to be parsed. */
  skim(type: string, text: string): boolean {
    const isOutput = type.endsWith("_output")
    if (isOutput && (this.#wants?.thoughts || this.#running.size > 0)) return false
    if (type === "function_call") this.#keep(text)
    return !isOutput || text.lastIndexOf(RUNNING, HEAD) < 0
  }

  read(payload: Fields, turnId: string | undefined): Array<Signal> {
    const { type, call_id: callId, output } = payload
    if (type === "function_call") this.#keep(payload)
    if (typeof callId !== "string" || typeof output !== "string") return []
    const head = output.slice(0, HEAD / 2).split("\nOutput:", 1)[0] ?? ""
    const [state, processId, exitCode] = STATE.exec(head) ?? []
    const isPlan = head === "Plan updated"
    if (processId === undefined && !(state ? this.#running.size > 0 : this.#wants?.thoughts)) return []
    if (state === undefined && !isPlan && !ABORTED.test(head)) return []
    const { name, arguments: given } = this.#callOf(callId)
    const input = objectIn(given)
    if (isPlan) return readPlan(this.#memory, { threadId: this.#id, turnId, stamp: callId }, input)
    // Only a command outlives an interruption, and has its item when it ends.
    if (state === undefined)
      return name === "exec_command" || name === "write_stdin" ? [] : [{ type: "unheard", id: this.#id }]
    if (processId !== undefined && name === "exec_command") {
      this.#running.set(processId, callId)
      return [runningTask(this.#id, { id: callId, command: textOf(input.cmd), processId })]
    }
    // Legacy history saves no item, so only a later look at the process shows its end.
    const polled = exitCode === undefined ? undefined : this.#take(asText(input.session_id))
    return polled ? [endedTask(this.#id, polled, { status: "completed", exitCode: Number(exitCode) })] : []
  }

  /** `hasOutlived`: the thread went on after the command had begun. */
  commandEnded(saved: Fields, item: Fields, hasOutlived: boolean): Array<Signal> {
    const [id, processId] = [textOf(item.id), textOf(saved.process_id)]
    if (id === undefined || processId === undefined || saved.source === "unified_exec_interaction") return []
    if (this.#take(processId) === undefined && !hasOutlived) return []
    const began = runningTask(this.#id, { id, command: textOf(item.command), processId })
    return [{ ...began, status: endedTask(this.#id, id, item).status }]
  }

  #take(processId: string): string | undefined {
    const id = this.#running.get(processId)
    this.#running.delete(processId)
    return id
  }

  #keep(call: Fields | string): void {
    if (this.#calls.push(call) > CALLS_KEPT) this.#calls.shift()
  }

  #callOf(callId: string): Fields {
    for (const call of this.#calls.toReversed()) {
      if (typeof call === "string" && !call.includes(callId)) continue
      const payload = typeof call === "string" ? fieldsOf(fieldsOf(parseJson(call)).payload) : call
      if (payload.call_id === callId) return payload
    }
    return {}
  }
}
