// A scripted stand-in for POST /v1/responses. Each agent takes one step of its script for each request.

import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import { json } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"

export type MultiAgentVersion = "v1" | "v2"

type Action =
  /** With `isCutOff`, the model runs out of output tokens after it. */
  | { readonly text: string; readonly isCutOff?: true }
  | { readonly spawn: ReadonlyArray<string>; readonly fork?: boolean }
  /** Codex returns from a wait as soon as one of them ends. */
  | { readonly wait: ReadonlyArray<string> }
  | { readonly followUp: string }
  /** In a new process, version 1 must load a child before it can follow up. Version 2 only lists its children. */
  | { readonly reload: string }
  /** `escalate` makes Codex ask for approval, under the policy `on-request`. */
  | { readonly shell: string; readonly escalate?: boolean }
  /** Reaches a child that is at work, and gives no new work to one of version 2 that is not. */
  | { readonly tell: string }
  /** Any other call, as the fields of its item. */
  | { readonly call: object }
  | { readonly http: number }
  /** The stream ends with an error of this code. */
  | { readonly fail: string }
  | { readonly hang: true }

/** So many milliseconds, or until the promise resolves. */
type Delay = number | (() => Promise<unknown>)

type Step = Action & {
  /** Holds the whole answer back. */
  readonly after?: Delay
  /** The answer begins with reasoning that takes this long. */
  readonly reasons?: Delay
  /** The answer begins with a remark that takes this long. */
  readonly remarks?: Delay
  /** A text stops after its first word for this long. */
  readonly pauses?: Delay
  /** The answer begins with reasoning whose summary has these parts, each sent word by word. */
  readonly thinks?: ReadonlyArray<string>
  /** How many of its tokens the answer reports as reasoning, and as written to a cache. */
  readonly parts?: { readonly reasoning: number; readonly cacheWrite: number }
  /** The input tokens to report, or null for an answer with no usage. */
  readonly spends?: number | null
}

const pass = (delay: Delay = 0) => (typeof delay === "function" ? delay() : sleep(delay, null, { ref: false }))

const wordsOf = (text: string) => text.split(/(?<= )/)

/** Time for Codex to hang up between two items of an answer. */
const BETWEEN_ITEMS_MS = 300

/** By agent name, in lower case. A root is `root`, unless its prompt begins with `Task NAME:`. */
export type Scripts = Readonly<Record<string, ReadonlyArray<Step>>>

interface ModelRequest {
  readonly agent: string
  outcome: "open" | "answered" | "aborted"
  inputTokens: number
  outputTokens: number
}

export interface ScriptedModel {
  readonly port: number
  readonly requests: ReadonlyArray<ModelRequest>
  /** The agents that have a request open, sorted. */
  readonly open: () => Array<string>
  readonly threadIdOf: (agent: string) => string | undefined
  readonly usageOf: (agent: string) => { inputTokens: number; outputTokens: number }
  readonly close: () => void
}

interface Agent {
  readonly name: string
  readonly threadId: string
  nextStep: number
}

function nameOf({ headers }: IncomingMessage, body: unknown): string {
  const path = /"agent_name":"\/root\/(?:\w+\/)*(\w+)"/.exec(String(headers["x-codex-turn-metadata"]))?.[1]
  // Version 2's own instructions hold the words "Task name:".
  return path ?? [...JSON.stringify(body).matchAll(/Task (?!name:)(\w+):/g)].at(-1)?.[1] ?? "root"
}

export async function startScriptedModel(version: MultiAgentVersion, scripts: Scripts): Promise<ScriptedModel> {
  const agents = new Map<string, Agent>()
  const requests: Array<ModelRequest> = []
  const threadIdOf = (name: string) => [...agents.values()].findLast((agent) => agent.name === name)?.threadId
  const isV1 = version === "v1"
  const collab = (name: string, input: object) => ({
    namespace: isV1 ? "multi_agent_v1" : "collaboration",
    name,
    arguments: JSON.stringify(input),
  })

  /** Version 1 addresses a child by its id, which shows here with its first request. */
  async function targetOf(name: string, request: ModelRequest): Promise<string> {
    if (!isV1) return name
    while (threadIdOf(name) === undefined && request.outcome === "open") await sleep(10)
    return threadIdOf(name) ?? name
  }

  async function callsOf(step: Step, request: ModelRequest): Promise<Array<object>> {
    if ("spawn" in step) {
      return step.spawn.map((name) => {
        const message = `Task ${name}: do the work.`
        const ofV2 = { task_name: name, fork_turns: step.fork ? "all" : "none" }
        return collab("spawn_agent", { message, ...(isV1 ? { fork_context: step.fork } : ofV2) })
      })
    }
    if ("wait" in step) {
      const targets = await Promise.all(step.wait.map((name) => targetOf(name, request)))
      return [collab("wait_agent", { timeout_ms: 60_000, ...(isV1 && { targets }) })]
    }
    if ("followUp" in step) {
      const target = await targetOf(step.followUp, request)
      return [collab(isV1 ? "send_input" : "followup_task", { target, message: "Do some more." })]
    }
    if ("tell" in step) {
      const target = await targetOf(step.tell, request)
      return [collab(isV1 ? "send_input" : "send_message", { target, message: "Mind the tests." })]
    }
    if ("call" in step) return [step.call]
    if ("reload" in step) {
      return [isV1 ? collab("resume_agent", { id: threadIdOf(step.reload) }) : collab("list_agents", {})]
    }
    if (!("shell" in step)) return []
    const escalation = step.escalate && { sandbox_permissions: "require_escalated", justification: "It is scripted." }
    return [{ name: "exec_command", arguments: JSON.stringify({ cmd: step.shell, ...escalation }) }]
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const body = await json(incoming)
    const threadId = String(incoming.headers["thread-id"])
    const agent = agents.get(threadId) ?? { name: nameOf(incoming, body), threadId, nextStep: 0 }
    agents.set(threadId, agent)
    const request: ModelRequest = { agent: agent.name, outcome: "open", inputTokens: 0, outputTokens: 0 }
    const serial = requests.push(request)
    response.on("close", () => request.outcome === "open" && (request.outcome = "aborted"))

    const step = scripts[agent.name]?.[agent.nextStep] ?? { text: `${agent.name} is done.` }
    await pass(step.after)
    const calls = await callsOf(step, request)
    // Codex hung up first, so its next request gets the same step.
    if (request.outcome !== "open") return
    agent.nextStep++

    if ("http" in step) {
      request.outcome = "answered"
      const error = { type: "invalid_request_error", message: `Scripted HTTP ${step.http}` }
      return response.writeHead(step.http, { "content-type": "application/json" }).end(JSON.stringify({ error }))
    }
    const send = (type: string, fields: object) =>
      response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`)
    const id = `resp_${serial}`
    response.writeHead(200, { "content-type": "text/event-stream" })
    send("response.created", { response: { id } })
    if (step.thinks !== undefined) {
      const item = { type: "reasoning", id: `thought_${serial}`, summary: [] }
      send("response.output_item.added", { item })
      for (const [index, part] of step.thinks.entries()) {
        const place = { item_id: item.id, summary_index: index }
        send("response.reasoning_summary_part.added", place)
        for (const delta of wordsOf(part)) send("response.reasoning_summary_text.delta", { ...place, delta })
      }
      const summary = step.thinks.map((text) => ({ type: "summary_text", text }))
      send("response.output_item.done", { item: { ...item, summary } })
    }
    if (step.reasons !== undefined || step.remarks !== undefined) {
      const content = [{ type: "output_text", text: "Looking." }]
      const item =
        step.remarks === undefined
          ? { type: "reasoning", id: `rs_${serial}`, summary: [] }
          : { type: "message", role: "assistant", id: `remark_${serial}`, phase: "commentary", content }
      send("response.output_item.added", { item })
      await pass(step.reasons ?? step.remarks)
      send("response.output_item.done", { item })
      await pass(BETWEEN_ITEMS_MS)
      if (request.outcome !== "open") return
    }
    if ("hang" in step) return
    if ("fail" in step) {
      request.outcome = "answered"
      send("response.failed", { response: { id, error: { code: step.fail, message: `Scripted ${step.fail}` } } })
      return response.end()
    }
    if ("text" in step) {
      const { text } = step
      const item = { type: "message", role: "assistant", id: `msg_${serial}`, phase: "final_answer" }
      send("response.output_item.added", { item: { ...item, content: [] } })
      for (const [index, delta] of wordsOf(text).entries()) {
        send("response.output_text.delta", { item_id: item.id, delta })
        if (index === 0 && step.pauses !== undefined) await pass(step.pauses)
      }
      if (request.outcome !== "open") return
      send("response.output_item.done", { item: { ...item, content: [{ type: "output_text", text }] } })
    }
    for (const [index, call] of calls.entries()) {
      send("response.output_item.done", {
        item: { type: "function_call", call_id: `call_${serial}_${index}`, ...call },
      })
    }
    // Each answer has figures of its own, so that one counted twice shows.
    const [input, output] = [step.spends ?? 1000 + 100 * serial, 50 + serial]
    Object.assign(request, { outcome: "answered", inputTokens: input, outputTokens: output })
    const usage = {
      input_tokens: input,
      output_tokens: output,
      total_tokens: input + output,
      ...(step.parts && {
        input_tokens_details: { cached_tokens: 0, cache_write_tokens: step.parts.cacheWrite },
        output_tokens_details: { reasoning_tokens: step.parts.reasoning },
      }),
    }
    const cutOff = "isCutOff" in step && { incomplete_details: { reason: "max_output_tokens" } }
    send(cutOff ? "response.incomplete" : "response.completed", {
      response: { id, ...cutOff, ...(step.spends !== null && { usage }) },
    })
    return response.end()
  }

  const server = createServer((incoming, response) => {
    if (incoming.method !== "POST" || incoming.url !== "/v1/responses") response.writeHead(404).end()
    else serve(incoming, response).catch(() => response.destroy())
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const address = server.address()
  const sum = (name: string, field: "inputTokens" | "outputTokens") =>
    requests.reduce((total, request) => total + (request.agent === name ? request[field] : 0), 0)
  return {
    port: typeof address === "object" && address !== null ? address.port : 0,
    requests,
    open: () => requests.flatMap(({ agent, outcome }) => (outcome === "open" ? [agent] : [])).sort(),
    threadIdOf,
    usageOf: (name) => ({ inputTokens: sum(name, "inputTokens"), outputTokens: sum(name, "outputTokens") }),
    close: () => server.close().closeAllConnections(),
  }
}
