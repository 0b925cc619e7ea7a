import type { Subagent } from "@agent-rollcall/core"
import { messageOf } from "@agent-rollcall/core/adapter"
import type { Delegation } from "../api.ts"
import { decodeArguments, shorten } from "./arguments.ts"
import { DEFAULT_WAIT_MS, TOOLS } from "./schemas.ts"
import type { Caller, Dispatcher, ToolAnswer } from "./types.ts"

/** Runs the tool calls of one caller. */
export function createDispatcher(delegation: Delegation, { callerId, timeoutMs }: Caller): Dispatcher {
  const { rollcall } = delegation

  function isDescendant(subagent: Subagent): boolean {
    if (subagent.rootId === callerId) return true
    let { parentId } = subagent
    while (parentId !== null && parentId !== callerId) parentId = rollcall.get(parentId)?.parentId ?? null
    return parentId !== null
  }

  /** Someone else's subagent gets the same answer as one that does not exist. */
  function own(id: string): Subagent {
    const subagent = rollcall.get(id)
    if (subagent !== undefined && isDescendant(subagent)) return subagent
    throw new Error(`You have no subagent ${shorten(JSON.stringify(id))}. Use an id that spawn_subagent returned.`)
  }

  /** With a store, the tree shows a change only once it is committed. */
  async function committed(id: string): Promise<Subagent> {
    await rollcall.flush()
    return own(id)
  }

  async function answer(tool: string, args: unknown, signal: AbortSignal | undefined): Promise<ToolAnswer> {
    switch (tool) {
      case "spawn_subagent": {
        const { max_budget_usd: usd, depends_on, ...spec } = decodeArguments(TOOLS[tool].input, args)
        const dependsOn = [...new Set(depends_on)].map((id) => own(id).id)
        const budget = usd === undefined ? undefined : { usd }
        return committed(delegation.spawn({ ...spec, parentId: callerId, dependsOn, budget, timeoutMs }).id)
      }
      case "subagent_status":
        return committed(decodeArguments(TOOLS[tool].input, args).id)
      case "wait_subagents": {
        const { ids, timeout_ms = DEFAULT_WAIT_MS } = decodeArguments(TOOLS[tool].input, args)
        ids.forEach(own)
        await delegation.wait(ids, { waiterId: callerId, timeoutMs: timeout_ms, signal })
        await rollcall.flush()
        return { subagents: ids.map(own) }
      }
      case "cancel_subagent": {
        const { id } = own(decodeArguments(TOOLS[tool].input, args).id)
        await delegation.cancel(id)
        return committed(id)
      }
      default:
        throw new Error(`There is no tool ${shorten(tool)}. The tools are ${Object.keys(TOOLS).join(", ")}.`)
    }
  }

  return async (tool, args, options) => {
    try {
      const value = await answer(tool, args, options?.signal)
      return { isError: false, value, text: JSON.stringify(value) }
    } catch (error) {
      const value = { error: messageOf(error) }
      return { isError: true, value, text: JSON.stringify(value) }
    }
  }
}
