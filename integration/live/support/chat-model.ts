// A scripted model with OpenAI's Chat Completions API. A prompt names a script, and each call takes one step of it.

import { once } from "node:events"
import { createServer, type ServerResponse } from "node:http"
import { json } from "node:stream/consumers"

export interface Call {
  readonly tool: string
  readonly input: object
  readonly id?: string
}

export interface ChatRequest {
  readonly model: string
  readonly stream?: boolean
  readonly tools?: ReadonlyArray<unknown>
  readonly messages: ReadonlyArray<{ role: string; content?: string | ReadonlyArray<{ text?: string }> | null }>
}

export interface Step {
  readonly think?: string
  readonly say?: string
  readonly calls?: ReadonlyArray<Call> | ((request: ChatRequest) => ReadonlyArray<Call>)
  /** After `say`, the model runs out of output tokens, its connection breaks, or it says no more and stays open. */
  readonly ends?: "length" | "broken" | "never"
  /** An HTTP status to answer with. */
  readonly fail?: number
  /** The answer waits for this. */
  readonly after?: () => Promise<unknown>
}

export type Scripts = Readonly<Record<string, ReadonlyArray<Step>>>

export interface ChatModelOptions {
  /** The step for a call that names no script, or whose script has run out. The default fails with 400. */
  readonly otherwise?: Step
  /** Which user message decides, if several name a script. The default is the last. */
  readonly namedBy?: "first" | "last"
}

/** A prompt that names a script, whatever the agent wraps it in. One that is not wrapped can be the bare name. */
export const promptOf = (script: string): string => `[[script:${script}]]`

export const hang: Step = { after: () => new Promise(() => {}) }

/** What each call that is answered spends. */
export const spendOf = (calls: number) => ({
  inputTokens: 100 * calls,
  cachedInputTokens: 40 * calls,
  outputTokens: 10 * calls,
  reasoningTokens: 3 * calls,
})

const USAGE = {
  prompt_tokens: 100,
  completion_tokens: 10,
  total_tokens: 110,
  prompt_tokens_details: { cached_tokens: 40 },
  completion_tokens_details: { reasoning_tokens: 3 },
}

const words = (text = ""): Array<string> => text.match(/\s*\S+/g) ?? []

export const textOf = ({ content }: ChatRequest["messages"][number]): string =>
  typeof content === "string" ? content : (content ?? []).map(({ text }) => text ?? "").join("")

/** Listens on a free port of loopback. `startSandbox` gives it the same address inside a network namespace. */
export async function startChatModel(scripts: Scripts, options: ChatModelOptions = {}) {
  const { otherwise = { fail: 400 }, namedBy = "last" } = options
  const requests = new Map<string, Array<ChatRequest>>()
  const open = new Map<ServerResponse, string | undefined>()
  let serial = 0

  function scriptOf({ messages }: ChatRequest): string | undefined {
    const names = messages
      .filter(({ role }) => role === "user")
      .map(textOf)
      .map((text) => /\[\[script:(.+?)\]\]/.exec(text)?.[1] ?? text)
      .filter((name) => Object.hasOwn(scripts, name))
    return names.at(namedBy === "first" ? 0 : -1)
  }

  function answer(step: Step, request: ChatRequest, response: ServerResponse): void {
    const sendJson = (status: number, body: object): void =>
      void response
        .writeHead(status, { "content-type": "application/json", "retry-after-ms": "50" })
        .end(JSON.stringify(body))
    if (step.fail !== undefined) return sendJson(step.fail, { error: { message: "scripted failure" } })

    const calls = (typeof step.calls === "function" ? step.calls(request) : step.calls)?.map((call, index) => ({
      index,
      id: call.id ?? `call_${++serial}`,
      type: "function",
      function: { name: call.tool, arguments: JSON.stringify(call.input) },
    }))
    const head = { id: `chatcmpl-${++serial}`, created: 1, model: request.model }
    const finish_reason = step.ends === "length" ? "length" : calls ? "tool_calls" : "stop"
    if (!request.stream) {
      if (step.ends === "never") return
      if (step.ends === "broken") return void response.destroy()
      const message = { role: "assistant", content: step.say ?? null, reasoning_content: step.think, tool_calls: calls }
      const choices = [{ index: 0, message, finish_reason }]
      return sendJson(200, { ...head, object: "chat.completion", choices, usage: USAGE })
    }

    const send = (choice: object, usage?: object): void => {
      const choices = [{ index: 0, finish_reason: null, ...choice }]
      response.write(`data: ${JSON.stringify({ ...head, object: "chat.completion.chunk", choices, usage })}\n\n`)
    }
    response.writeHead(200, { "content-type": "text/event-stream" })
    for (const word of words(step.think)) send({ delta: { role: "assistant", reasoning_content: word } })
    for (const word of words(step.say)) send({ delta: { role: "assistant", content: word } })
    send({ delta: { role: "assistant", tool_calls: calls } })
    if (step.ends === "never") return
    if (step.ends === "broken") return void setTimeout(() => response.destroy(), 300)
    send({ delta: {}, finish_reason }, USAGE)
    response.end("data: [DONE]\n\n")
  }

  const server = createServer(async (incoming, response) => {
    // On a connection that is kept alive, Grok can drop one child's request as a sibling finishes.
    response.setHeader("connection", "close")
    if (!incoming.url?.endsWith("/chat/completions")) return void response.writeHead(404).end()
    open.set(
      response.on("close", () => open.delete(response)),
      undefined,
    )
    const request = (await json(incoming).catch(() => undefined)) as ChatRequest | undefined
    if (request === undefined) return void response.destroy()
    // A side request, such as for a title, offers no tools, or only one that shapes its answer.
    if ((request.tools?.length ?? 0) < 2) return answer({ say: "A title" }, request, response)

    const name = scriptOf(request)
    if (name === undefined) return answer(otherwise, request, response)
    if (open.has(response)) open.set(response, name)
    const earlier = requests.get(name) ?? []
    requests.set(name, [...earlier, request])
    const step = scripts[name]?.[earlier.length] ?? otherwise
    await step.after?.()
    answer(step, request, response)
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const { port } = Object(server.address()) as { port: number }
  return {
    port,
    /** The base URL, which ends in `/v1`. */
    url: `http://127.0.0.1:${port}/v1`,
    requestsOf: (script: string): ReadonlyArray<ChatRequest> => requests.get(script) ?? [],
    callsOf: (script: string): number => requests.get(script)?.length ?? 0,
    /** How many requests are neither answered nor given up: those of one script, or all. */
    openRequests: (script?: string): number =>
      [...open.values()].filter((name) => script === undefined || name === script).length,
    close(): void {
      server.close()
      server.closeAllConnections()
    },
  }
}

export type ChatModel = Awaited<ReturnType<typeof startChatModel>>
