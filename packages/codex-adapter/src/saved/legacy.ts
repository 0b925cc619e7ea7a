// Older versions save no items, only what passed to and from the model.

import { type Fields, type Item, type Signal, textOf } from "@agent-rollcall/core/adapter"
import { unloaded } from "../threads.ts"
import type { Children } from "./children.ts"
import { objectIn, textIn } from "./rows.ts"

export type LegacyReader = (payload: Fields) => Array<Signal>

export function legacyReader(id: string, children: Children): LegacyReader {
  const openCalls = new Map<string, { readonly name: string; readonly input: Fields }>()
  let texts = 0
  const output = (item: Item): Signal => ({ type: "output", id, item, dropsDraft: item.kind === "tool_call" })
  const said = (role: "user" | "assistant", text: string, itemId?: unknown): Signal =>
    output({ kind: "text", id: textOf(itemId) ?? `text-${++texts}`, role, text })

  function aboutChildren(callId: string, text: string): Array<Signal> {
    const call = openCalls.get(callId)
    if (call === undefined) return []
    openCalls.delete(callId)
    const target = textOf(call.input.target) ?? textOf(call.input.id)
    switch (call.name) {
      case "spawn_agent": {
        const { agent_id: childId, nickname } = objectIn(text)
        const details = { nickname: textOf(nickname), prompt: textOf(call.input.message), spawnCallId: callId }
        return typeof childId === "string" ? [{ type: "register", id: childId, parentId: id, ...details }] : []
      }
      case "wait":
      case "wait_agent":
        return children.states(objectIn(text).status)
      case "send_input":
        return target !== undefined && "submission_id" in objectIn(text) ? children.followUp(target, callId) : []
      case "close_agent": {
        const { status, previous_status: before = status } = objectIn(text)
        if (target === undefined || before === undefined) return []
        return [...children.states({ [target]: before }), ...children.sift([unloaded(target)])]
      }
      default:
        return []
    }
  }

  return (payload) => {
    const callId = textOf(payload.call_id) ?? ""
    switch (payload.type) {
      case "user_message": {
        const prompt = textOf(payload.message) ?? ""
        return [said("user", prompt), { type: "describe", id, prompt }]
      }
      case "message":
        return payload.role === "assistant" ? [said("assistant", textIn(payload.content), payload.id)] : []
      case "function_call":
      case "custom_tool_call": {
        const name = textOf(payload.name) ?? ""
        const input = objectIn(payload.arguments)
        openCalls.set(callId, { name, input })
        return [output({ kind: "tool_call", id: callId, name, input: payload.input ?? input })]
      }
      case "function_call_output":
      case "custom_tool_call_output": {
        const text = textOf(payload.output) ?? textIn(payload.output)
        const isError = /^(?:Exit code:|Process exited with code) -?[1-9]/m.test(text.split("\nOutput:", 1)[0] ?? "")
        return [output({ kind: "tool_result", id: callId, output: text, isError }), ...aboutChildren(callId, text)]
      }
      default:
        return []
    }
  }
}
