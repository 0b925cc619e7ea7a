// A scripted model with OpenAI's chat completions API. A prompt is the name of a script, and each call takes one step.

import { once } from "node:events"
import { createServer, type ServerResponse } from "node:http"
import { json } from "node:stream/consumers"

interface Call {
  readonly tool: string
  readonly input: object
}

export interface Step {
  readonly think?: string
  readonly say?: string
  readonly calls?: ReadonlyArray<Call> | (() => ReadonlyArray<Call>)
  /** The model runs out of output tokens, or its connection breaks, after `say`. */
  readonly ends?: "length" | "broken"
  /** An HTTP status to answer with. */
  readonly fail?: number
  /** The answer waits for this. */
  readonly after?: () => Promise<unknown>
}

export type Scripts = Readonly<Record<string, ReadonlyArray<Step>>>

export const task = (script: string, more: object = {}): Call => ({
  tool: "task",
  input: { description: script, prompt: script, subagent_type: "general", ...more },
})

export const hang: Step = { after: () => new Promise(() => {}) }

/** What each call that is answered spends. */
export const spendOf = (calls: number) => ({
  inputTokens: 100 * calls,
  cachedInputTokens: 40 * calls,
  outputTokens: 10 * calls,
  reasoningTokens: 3 * calls,
})

/** Dollars for a million tokens, and so what one call costs. */
export const PRICE = { input: 100, output: 300, cache_read: 25 }
export const USD_PER_CALL = 0.01

const words = (text = ""): Array<string> => text.match(/\s*\S+/g) ?? []

const USAGE = {
  prompt_tokens: 100,
  completion_tokens: 10,
  total_tokens: 110,
  prompt_tokens_details: { cached_tokens: 40 },
  completion_tokens_details: { reasoning_tokens: 3 },
}

export async function startScriptedModel(socketPath: string, scripts: Scripts) {
  const taken = new Map<string, number>()
  let callCount = 0
  const open = new Set<ServerResponse>()

  async function answer(step: Step, response: ServerResponse): Promise<void> {
    await step.after?.()
    if (step.fail !== undefined) {
      response.writeHead(step.fail, { "content-type": "application/json", "retry-after-ms": "50" })
      return void response.end(JSON.stringify({ error: { message: "scripted failure" } }))
    }
    const calls = (typeof step.calls === "function" ? step.calls() : step.calls)?.map(({ tool, input }, index) => ({
      index,
      id: `call_${++callCount}`,
      type: "function",
      function: { name: tool, arguments: JSON.stringify(input) },
    }))
    const chunks = [
      ...words(step.think).map((word) => ({ choices: [{ index: 0, delta: { reasoning_content: word } }] })),
      ...words(step.say).map((word) => ({ choices: [{ index: 0, delta: { content: word } }] })),
      { choices: [{ index: 0, delta: { role: "assistant", tool_calls: calls } }] },
      { choices: [{ index: 0, delta: {}, finish_reason: step.ends ?? (calls ? "tool_calls" : "stop") }], usage: USAGE },
    ]
    response.writeHead(200, { "content-type": "text/event-stream" })
    if (step.ends === "broken") {
      for (const chunk of chunks.slice(0, -1)) response.write(`data: ${JSON.stringify(chunk)}\n\n`)
      return void setTimeout(() => response.destroy(), 300)
    }
    response.end(
      [...chunks.map((chunk) => JSON.stringify(chunk)), "[DONE]"].map((data) => `data: ${data}\n\n`).join(""),
    )
  }

  const server = createServer(async (request, response) => {
    open.add(response.on("close", () => open.delete(response)))
    const { messages, tools } = Object(await json(request).catch(() => ({})))
    // Only the call for a session's title has no tools.
    if (tools === undefined) return answer({ say: "A title" }, response)
    const { content } = messages.findLast(({ role }: { role: string }) => role === "user")
    const name: string = typeof content === "string" ? content : content[0].text
    const index = taken.get(name) ?? 0
    taken.set(name, index + 1)
    return answer(scripts[name]?.[index] ?? { fail: 400 }, response)
  })
  await once(server.listen(socketPath), "listening")
  return {
    callsOf: (name: string): number => taken.get(name) ?? 0,
    openRequests: (): number => open.size,
    close(): void {
      server.close()
      server.closeAllConnections()
    },
  }
}
