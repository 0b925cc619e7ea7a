// What looks like a spawn, live or saved. It is loose on purpose, so that it outlasts a change which the readers miss.

import { type Fields, fieldsOf, isRecord, parseJson, type SpawnSign, textOf } from "@agent-rollcall/core/adapter"

const ABOUT_A_KNOWN_CHILD = new Set<unknown>(["interacted", "interrupted", "completed"])
const NOT_STARTED = new Set<unknown>(["failed", "declined", "interrupted"])
const UNDER_WAY = new Set<unknown>(["inProgress", "in_progress"])

const SPAWNING_TOOL = /^(?!mcp)[\w.]*spawn_?agent$/i

const TOOL_FOR_KNOWN_CHILDREN = /^(?:wait|send|close|resume|followup|interrupt|list)/i

const returned = (id: string): Array<SpawnSign> => [
  { id, state: "called" },
  { id, state: "returned" },
]

/** A tool that is new to us may spawn under any name, so each thread that it names must be listed. */
function receiversOfNewTool(item: Fields): Array<SpawnSign> | undefined {
  const receivers = item.receiverThreadIds ?? item.receiver_thread_ids
  if (!Array.isArray(receivers) || NOT_STARTED.has(item.status)) return undefined
  if (TOOL_FOR_KNOWN_CHILDREN.test(textOf(item.tool) ?? "wait")) return undefined
  return receivers.flatMap((id) => (typeof id === "string" ? returned(id) : []))
}

function isSpawningCall(item: Fields): boolean {
  const type = textOf(item.type) ?? ""
  // The app's own tools may have any name.
  if (typeof item.tool === "string") return /spawn/i.test(item.tool) && !/mcp|dynamic/i.test(type)
  return type.startsWith("collab") && Object.values(item).some((value) => SPAWNING_TOOL.test(textOf(value) ?? ""))
}

/** For an item, or an event that older versions save in its place. */
export function spawnsInItem(item: unknown): Array<SpawnSign> | undefined {
  if (!isRecord(item)) return undefined
  const child = textOf(item.agentThreadId ?? item.agent_thread_id ?? item.new_thread_id)
  if (child !== undefined) {
    if (ABOUT_A_KNOWN_CHILD.has(item.kind)) return undefined
    return returned(textOf(item.id ?? item.event_id ?? item.call_id) ?? child)
  }
  const { id, status } = item
  if (typeof id !== "string" || !isSpawningCall(item)) return receiversOfNewTool(item)
  const called = { id, state: "called" } as const
  return UNDER_WAY.has(status) ? [called] : [called, { id, state: NOT_STARTED.has(status) ? "refused" : "returned" }]
}

/** A saved output has no mark of failure. One that is neither JSON nor worded as a refusal counts as a success. */
const REFUSAL =
  /\b(?:fail|error|limit|invalid|unknown|unsupported|unavailable|missing|cannot|can't|must|not\b|already|abort|reject|empty|either)/i

function isRefusal(output: unknown): boolean {
  const text = textOf(Array.isArray(output) ? fieldsOf(output[0]).text : output) ?? ""
  return !isRecord(parseJson(text)) && REFUSAL.test(text.slice(0, 500))
}

/** How version 1 answers a spawn, whatever the tool is called. */
const RECEIPT = /^\{\s*"agent_id":\s*"([\da-f-]{36})",\s*"nickname"/

/** The model's own calls in one saved file. */
export class SavedSpawns {
  readonly #unanswered = new Set<string>()

  /** Whether a row that would be skipped may answer a call. */
  isAwaited(row: string): boolean {
    return this.#unanswered.size > 0 && row.includes('_call_output"')
  }

  in(payload: Fields): Array<SpawnSign> | undefined {
    const { call_id: id, name, namespace, output } = payload
    if (typeof id === "string" && output !== undefined) {
      if (this.#unanswered.delete(id)) return [{ id, state: isRefusal(output) ? "refused" : "returned" }]
      const child = RECEIPT.exec(textOf(output) ?? "")?.[1]
      return child === undefined ? undefined : returned(child)
    }
    if (typeof id !== "string" || typeof name !== "string") return spawnsInItem(payload.item ?? payload)
    if (!SPAWNING_TOOL.test(name) || textOf(namespace)?.startsWith("mcp")) return undefined
    this.#unanswered.add(id)
    return [{ id, state: "called" }]
  }
}
