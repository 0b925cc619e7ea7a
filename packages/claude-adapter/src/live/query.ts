// The Agent SDK's `query()`, watched. The SDK is the app's own dependency, so its types are matched by shape.

import { setImmediate as nextTick } from "node:timers/promises"
import { ConnectionClosed, type FrameTag, isOpen, type Rollcall, type SendRequest } from "@agent-rollcall/core"
import { type Fields, fieldsOf, messageOf } from "@agent-rollcall/core/adapter"
import { createLiveClient, type LiveClient } from "@agent-rollcall/node/adapter"
import { sharedWeakMap } from "@agent-rollcall/core/internal"
import { ExactUsage } from "./exact-usage.ts"
import { Gate, isNotice } from "./gate.ts"
import type { QueryHelpers, QueryLike, WrapQueryOptions } from "./options.ts"
import { SavedSource } from "./saved-source.ts"

type Read = IteratorResult<unknown, void>

const tags = sharedWeakMap<object, FrameTag>("claude-tags")

/** Whose message this is, and the id of its root. Undefined for a message that no wrapped query gave. */
export const tagOf = (message: object): FrameTag | undefined => tags.get(message)

function helpersFor(live: LiveClient, gate: Gate): QueryHelpers {
  const { connection } = live
  let asked = 0
  /** The app was seen to send a prompt that the hook has yet to get. */
  let isPrompted = false
  return {
    showWaiting: (canUseTool) => async (tool, input, context) => {
      const { signal, toolUseID, agentID } = context
      const id = `rollcall_${toolUseID}_${++asked}`
      const request = { subtype: "can_use_tool", tool_name: tool, tool_use_id: toolUseID, agent_id: agentID }
      connection.push({ type: "control_request", request_id: id, request })
      const answered = (): void => connection.sent({ type: "control_response", response: { request_id: id } })
      try {
        return await canUseTool(tool, input, context)
      } finally {
        // A withdrawn request has ended with its child, or with the connection.
        if (!signal.aborted) answered()
      }
    },
    async *showPrompts(prompts) {
      for await (const prompt of prompts) {
        if (!live.hasEnded) connection.sent(prompt)
        isPrompted = true
        yield prompt
      }
    },
    async stayStopped(given) {
      gate.isInPlace = true
      // The SDK calls a hook ahead of the messages that came before it.
      await nextTick()
      const input = fieldsOf(given)
      const source = gate.sourceOf(input) ?? (isPrompted ? undefined : gate.guessSourceOf(input))
      if (source !== undefined || isNotice(input)) return gate.pass(input, source)
      isPrompted = false
      gate.open()
      return {}
    },
  }
}

/** Feeds a query's messages to the tree as the app reads them. It takes the query, or a function that makes it. */
export function wrapQuery<Query extends QueryLike>(
  rollcall: Rollcall,
  source: Query | ((helpers: QueryHelpers) => Query),
  { perTaskStopAffordance, exactUsage, ...options }: WrapQueryOptions = {},
): Query {
  const gate = new Gate()
  /** What was read for a Stop, and the app has yet to ask for. */
  const ahead: Array<Promise<Read>> = []
  let isReadingAhead = false
  let rootId: string | null = null

  const request: SendRequest = async (subtype, params) => {
    void readAhead()
    if (subtype !== "stop_task") return query.interrupt({ cancelQueued: params.cancel_queued === true })
    const answer = await query.stopTask(String(params.task_id))
    // The SDK gives an answer ahead of the messages that came before it, such as the end of that task.
    await nextTick()
    return answer
  }
  const env = options.env ?? process.env
  const { adapter } = gate
  const { see: beforePush, read: transcriptSource } = new SavedSource(env)
  const live = createLiveClient(rollcall, options, { adapter, request, beforePush, afterPush, transcriptSource })
  const { connection } = live
  gate.tell = live.send
  const usage = exactUsage ? new ExactUsage(connection, env, rollcall.limits.lineBytes) : undefined
  connection.sent({ type: "control_request", request: { subtype: "initialize", perTaskStopAffordance } })

  function end(detail?: string): void {
    live.end("process_exited", detail ? new ConnectionClosed(live.mask(detail)) : undefined)
    void usage?.finish()
  }

  function make(): Query {
    try {
      const made = typeof source === "function" ? source(helpersFor(live, gate)) : source
      if (typeof made?.next === "function") return made
      throw new TypeError("wrapQuery takes what the Agent SDK's query() returns, or a function that returns it.")
    } catch (error) {
      end()
      throw error
    }
  }
  const query = make()

  function afterPush(message: Fields, tag: FrameTag): void {
    tags.set(message, tag)
    usage?.see(message)
    gate.afterFrame(message, connection)
    rootId ??= tag.rootId
  }

  async function read(): Promise<Read> {
    try {
      const result = await query.next()
      if (!result.done) live.receive(result.value)
      await live.intake.drained()
      if (result.done) {
        if (usage !== undefined) await usage.finish()
        end()
      }
      return result
    } catch (error) {
      end(messageOf(error))
      throw error
    }
  }

  /** An ambient child may be open in a tree that has settled. */
  const hasWork = (id: string): boolean =>
    !rollcall.isSettled(id) ||
    rollcall.list({ rootId: id }).some(({ status }) => isOpen(status)) ||
    rollcall.tasks({ rootId: id }).some(({ status, stoppedBy }) => isOpen(status) && stoppedBy !== null)

  /** A Stop that is awaited inside the app's loop would otherwise never see the ends that it waits for. */
  async function readAhead(): Promise<void> {
    if (isReadingAhead) return
    isReadingAhead = true
    while (!live.hasEnded && rootId !== null && hasWork(rootId)) {
      const next = read()
      ahead.push(next)
      await next.catch(() => {})
    }
    isReadingAhead = false
  }

  const overrides: Record<PropertyKey, unknown> = {
    next: () => ahead.shift() ?? read(),
    [Symbol.asyncIterator]: () => wrapped,
  }
  const enders = new Set<PropertyKey>(["return", "throw", "close", Symbol.asyncDispose])
  const wrapped = new Proxy(query, {
    get(target, key) {
      if (Object.hasOwn(overrides, key)) return overrides[key]
      const value: unknown = Reflect.get(target, key)
      if (typeof value !== "function" || key === "constructor") return value
      return (...args: Array<unknown>): unknown => {
        if (enders.has(key)) {
          ahead.length = 0
          end()
        }
        return Reflect.apply(value, target, args)
      }
    },
  })
  return wrapped
}
