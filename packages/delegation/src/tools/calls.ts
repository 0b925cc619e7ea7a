// Runs a call of a tool: checks its arguments, does what it asks, and answers.

import { isOpen, StopRefused, type Subagent, UnknownId } from "@agent-rollcall/core"
import { messageOf } from "@agent-rollcall/core/adapter"
import * as Either from "effect/Either"
import { ArrayFormatter } from "effect/ParseResult"
import { isRecord } from "effect/Predicate"
import * as Schema from "effect/Schema"
import { type Delegation, SpawnRefused } from "../api.ts"
import type { Caller, Dispatcher, ToolAnswer } from "./definitions.ts"
import { forModel } from "./record.ts"
import { DEFAULT_WAIT_MS, TOOLS } from "./schemas.ts"

const SHOWN_FAULTS = 5

/** A call that the model can mend. */
class WrongCall extends Error {}

/** An error may quote what the model sent, which can be long. */
const shorten = (text: string): string => (text.length > 200 ? `${text.slice(0, 200)}…` : text)

function parse(json: string): unknown {
  try {
    return JSON.parse(json)
  } catch {
    throw new WrongCall("The arguments are not valid JSON.")
  }
}

/** Throws an error that names each wrong argument. */
function decodeArguments<A, I>(schema: Schema.Schema<A, I>, args: unknown): A {
  const given = typeof args === "string" ? parse(args) : (args ?? {})
  if (!isRecord(given)) throw new WrongCall("The arguments must be a JSON object.")
  // Models often send null for an argument that they mean to leave out.
  const present = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null))
  const decoded = Schema.decodeUnknownEither(schema)(present, { errors: "all", onExcessProperty: "error" })
  if (Either.isRight(decoded)) return decoded.right
  const faults = ArrayFormatter.formatErrorSync(decoded.left)
    .slice(0, SHOWN_FAULTS)
    .map(({ path, message }) => shorten(`${path.join(".")}: ${message}`))
  throw new WrongCall(`Wrong arguments. ${faults.join("; ")}`)
}

// What each tool does. The dispatcher and the MCP server differ in how they tell a failure.

/** Enough for a store that works. One that does not must not keep a model from stopping its children. */
const STORE_WAIT_MS = 400

export class UnknownTool extends Error {}

/** Whether the caller can do something about it. Anything else is a fault of the server. */
export const isRefusal = (error: unknown): error is Error =>
  [WrongCall, SpawnRefused, StopRefused, UnknownId].some((kind) => error instanceof kind)

export interface Waiting {
  readonly timeoutMs: number
  readonly describe: () => string
}

interface CallOptions {
  readonly signal?: AbortSignal | undefined
  readonly onWait?: ((waiting: Waiting) => void) | undefined
}

export function callsOf(delegation: Delegation, { callerId, timeoutMs }: Caller) {
  const { rollcall } = delegation

  function isDescendant(subagent: Subagent): boolean {
    if (subagent.rootId === callerId) return true
    let { parentId } = subagent
    while (parentId !== null && parentId !== callerId) parentId = rollcall.get(parentId)?.parentId ?? null
    return parentId !== null
  }

  function find(id: string): Subagent | undefined {
    const subagent = rollcall.get(id)
    return subagent && isDescendant(subagent) ? subagent : undefined
  }

  /** Someone else's subagent gets the same answer as one that does not exist. */
  function own(id: string): Subagent {
    const subagent = find(id)
    if (subagent !== undefined) return subagent
    throw new WrongCall(`You have no subagent ${shorten(JSON.stringify(id))}. Use an id that spawn_subagent returned.`)
  }

  /** A store's failure is told as a diagnostic, and the tree goes on in memory. */
  function storeCaughtUp(): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(done, STORE_WAIT_MS)
      function done(): void {
        clearTimeout(timer)
        resolve()
      }
      rollcall.flush().then(done, done)
    })
  }

  /** An id that is not in memory may be in a stored tree that is being loaded. */
  async function requireOwn(ids: ReadonlyArray<string>): Promise<void> {
    if (!ids.every(find)) await storeCaughtUp()
    ids.forEach(own)
  }

  async function recordOf(id: string): Promise<Subagent> {
    await storeCaughtUp()
    return forModel(own(id))
  }

  async function waitFor(ids: ReadonlyArray<string>, waitMs: number, { signal, onWait }: CallOptions): Promise<void> {
    const hasEnded = (id: string) => !isOpen(find(id)?.status ?? "unknown")
    onWait?.({ timeoutMs: waitMs, describe: () => `${ids.filter(hasEnded).length} of ${ids.length} have ended.` })
    await delegation.wait(ids, { waiterId: callerId, timeoutMs: waitMs, signal }).catch((error: unknown) => {
      // This is how it refuses a wait that could never end.
      throw error instanceof RangeError ? new WrongCall(error.message) : error
    })
  }

  return async function call(tool: string, args: unknown, options: CallOptions = {}): Promise<ToolAnswer> {
    switch (tool) {
      case "spawn_subagent": {
        const { max_budget_usd: usd, depends_on, ...spec } = decodeArguments(TOOLS[tool].input, args)
        const dependsOn = [...new Set(depends_on)].map((id) => own(id).id)
        const budget = usd === undefined ? undefined : { usd }
        const { id } = delegation.spawn({ ...spec, parentId: callerId, dependsOn, budget, timeoutMs })
        await storeCaughtUp()
        const subagent = find(id)
        if (subagent === undefined) throw new Error("The subagent could not be listed. Its Rollcall may be closed.")
        return forModel(subagent)
      }
      case "subagent_status":
        return recordOf(decodeArguments(TOOLS[tool].input, args).id)
      case "wait_subagents": {
        const { ids, timeout_ms = DEFAULT_WAIT_MS } = decodeArguments(TOOLS[tool].input, args)
        await requireOwn(ids)
        await waitFor(ids, timeout_ms, options)
        await storeCaughtUp()
        return { subagents: ids.map(own).map(forModel) }
      }
      case "cancel_subagent": {
        const { id } = decodeArguments(TOOLS[tool].input, args)
        if (find(id) === undefined) await requireOwn([id])
        await delegation.cancel(id)
        return recordOf(id)
      }
      default:
        throw new UnknownTool(`There is no tool ${shorten(tool)}. The tools are ${Object.keys(TOOLS).join(", ")}.`)
    }
  }
}

/** Runs the tool calls of one caller. */
export function createDispatcher(delegation: Delegation, { callerId, timeoutMs }: Caller): Dispatcher {
  const call = callsOf(delegation, { callerId, timeoutMs })
  return async (tool, args, options) => {
    try {
      const value = await call(tool, args, { signal: options?.signal })
      return { isError: false, value, text: JSON.stringify(value) }
    } catch (error) {
      const value = { error: messageOf(error) }
      return { isError: true, value, text: JSON.stringify(value) }
    }
  }
}
