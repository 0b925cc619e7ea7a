// A scripted stand-in for the Anthropic Messages API, on loopback.
//
// Each conversation, the root's or a child's, is an actor. It is known by the tag in its first prompt, and each of its
// requests takes the next step of its script. Past the end of the script it answers "Noted."

import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { json } from "node:stream/consumers"

export type Block =
  | { readonly type: "text"; readonly text: string }
  | { readonly type: "thinking"; readonly thinking: string }
  | { readonly type: "tool_use"; readonly name: string; readonly input: object }

/**
 * `hang` begins a reply and never ends it, and `cut` begins one and drops the connection. `overloaded` is an HTTP 529.
 * `refuse` is an HTTP 400, for every later request too, since Claude retries.
 */
export type Reply = ReadonlyArray<Block> | Sized | "hang" | "cut" | "overloaded" | "refuse"

/** A reply to a request of this size. Any other request has 1,000 input tokens. */
interface Sized {
  /** Besides those of the cache. */
  readonly inputTokens: number
  readonly cache?: { readonly read: number; readonly written: number; readonly writtenForAnHour: number }
  readonly blocks: ReadonlyArray<Block>
}

export type Step = Reply | (() => Reply | Promise<Reply>)
export type Scripts = Readonly<Record<string, ReadonlyArray<Step>>>

interface ModelRequest {
  /** `other` for a request that no script is for. */
  readonly actor: string
  /** The conversation so far, as JSON text. */
  readonly messages: string
  state: "open" | "answered" | "aborted"
}

export interface ClaudeModel {
  readonly url: string
  readonly requests: ReadonlyArray<ModelRequest>
  /** The actors whose requests are open, sorted. */
  readonly open: () => Array<string>
  readonly close: () => void
}

export const promptFor = (actor: string): string => `[[actor:${actor}]] Go.`
export const say = (text: string): Block => ({ type: "text", text })
export const think = (thinking: string): Block => ({ type: "thinking", thinking })
export const use = (name: string, input: object): Block => ({ type: "tool_use", name, input })

/** Spawns a child that is named after its actor. */
export const agent = (actor: string, where: "foreground" | "background", more: object = {}): Block =>
  use("Agent", {
    description: actor,
    prompt: promptFor(actor),
    subagent_type: "general-purpose",
    run_in_background: where === "background",
    ...more,
  })

export const shell = (command: string, where: "foreground" | "background"): Block =>
  use("Bash", { command, description: command, run_in_background: where === "background" })

interface Body {
  readonly model: string
  readonly tools?: ReadonlyArray<unknown>
  readonly messages: ReadonlyArray<{ readonly role: string }>
}

function refuse(response: ServerResponse, status: number, type: string): void {
  response.writeHead(status, { "content-type": "application/json" })
  response.end(JSON.stringify({ type: "error", error: { type, message: "The scripted model refuses." } }))
}

function usageOf({ inputTokens, cache }: Omit<Sized, "blocks">): object {
  const usage = { input_tokens: inputTokens, output_tokens: 1 }
  if (cache === undefined) return usage
  return {
    ...usage,
    cache_read_input_tokens: cache.read,
    cache_creation_input_tokens: cache.written + cache.writtenForAnHour,
    cache_creation: { ephemeral_5m_input_tokens: cache.written, ephemeral_1h_input_tokens: cache.writtenForAnHour },
  }
}

/** How a block opens, and the deltas that fill it. */
function partsOf(block: Block, callId: string): [opening: object, ...deltas: Array<object>] {
  if (block.type === "text") return [say(""), { type: "text_delta", text: block.text }]
  if (block.type === "thinking") {
    const signature = { type: "signature_delta", signature: "c2NyaXB0ZWQ=" }
    return [think(""), { type: "thinking_delta", thinking: block.thinking }, signature]
  }
  return [
    { ...block, id: callId, input: {} },
    { type: "input_json_delta", partial_json: JSON.stringify(block.input) },
  ]
}

function stream(
  response: ServerResponse,
  id: string,
  model: string,
  reply: Exclude<Reply, "refuse" | "overloaded">,
): void {
  const send = (type: string, data: object) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`)
  response.writeHead(200, { "content-type": "text/event-stream" })
  const isSized = typeof reply === "object" && "blocks" in reply
  const usage = usageOf(isSized ? reply : { inputTokens: 1000 })
  send("message_start", { message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage } })
  if (reply === "hang") return
  if (reply === "cut") return void response.write("", () => response.destroy())
  const blocks = isSized ? reply.blocks : reply
  for (const [index, block] of blocks.entries()) {
    const [opening, ...deltas] = partsOf(block, `toolu_${id}_${index}`)
    send("content_block_start", { index, content_block: opening })
    for (const delta of deltas) send("content_block_delta", { index, delta })
    send("content_block_stop", { index })
  }
  const reason = blocks.some(({ type }) => type === "tool_use") ? "tool_use" : "end_turn"
  send("message_delta", { delta: { stop_reason: reason, stop_sequence: null }, usage: { output_tokens: 20 } })
  send("message_stop", {})
  response.end()
}

export async function startClaudeModel(scripts: Scripts): Promise<ClaudeModel> {
  const requests: Array<ModelRequest> = []

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (incoming.url?.split("?")[0] !== "/v1/messages") return refuse(response, 404, "not_found_error")
    const { model, tools, messages } = (await json(incoming)) as Body
    const tagged = /\[\[actor:([\w-]+)\]\]/.exec(JSON.stringify(messages.find(({ role }) => role === "user")))?.[1]
    const actor = tools?.length && tagged !== undefined ? tagged : "other"
    const script = scripts[actor] ?? []
    const nth = requests.filter((earlier) => earlier.actor === actor).length
    const request: ModelRequest = { actor, messages: JSON.stringify(messages), state: "open" }
    const id = `${actor}_${requests.push(request)}`
    response.on("close", () => (request.state = response.writableEnded ? "answered" : "aborted"))
    const step = script[nth] ?? (script.at(-1) === "refuse" ? "refuse" : [say("Noted.")])
    const reply = typeof step === "function" ? await step() : step
    if (response.destroyed) return
    if (reply === "refuse") refuse(response, 400, "invalid_request_error")
    else if (reply === "overloaded") refuse(response, 529, "overloaded_error")
    else stream(response, id, model, reply)
  }

  const server = createServer((incoming, response) => serve(incoming, response).catch(() => response.destroy()))
  await once(server.listen(0, "127.0.0.1"), "listening")
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    open: () => requests.flatMap(({ actor, state }) => (state === "open" ? actor : [])).sort(),
    close() {
      server.closeAllConnections()
      server.close()
    },
  }
}
