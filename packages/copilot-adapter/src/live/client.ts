// A `copilot --headless` of this client's own, with any number of sessions.

import type { Environment, Fields, FrameTag, Rollcall } from "@agent-rollcall/core"
import { fieldsOf, textOf } from "@agent-rollcall/core/adapter"
import { type AgentThread, savedTranscripts } from "@agent-rollcall/node"
import { createLiveClient, type LiveClient } from "@agent-rollcall/node/adapter"
import { randomUUID } from "node:crypto"
import { resolve } from "node:path"
import { copilot } from "../adapter.ts"
import { deliveryOf, type Event, isEvent } from "../envelope.ts"
import type { CopilotClient, CopilotProcessOptions, CopilotThreadOptions } from "./options.ts"
import { Prompts } from "./prompts.ts"
import { serveEvent, serveRequest } from "./requests.ts"

const HEADLESS = ["--headless", "--stdio", "--no-auto-update"]
const ENDS_A_TURN = new Set(["session.abort", "session.interruptMainTurn"])

/** Headless, Copilot ignores these variables, and would send to GitHub what was meant for the user's own provider. */
function providerIn(env: Environment): Fields | undefined {
  const setting = (name: string): string | undefined => textOf(env[`COPILOT_PROVIDER_${name}`])
  const [baseUrl, apiVersion] = [setting("BASE_URL"), setting("AZURE_API_VERSION")]
  if (baseUrl === undefined) return undefined
  return {
    baseUrl,
    type: setting("TYPE"),
    apiKey: setting("API_KEY"),
    bearerToken: setting("BEARER_TOKEN"),
    wireApi: setting("WIRE_API"),
    transport: setting("TRANSPORT"),
    modelId: setting("MODEL_ID"),
    wireModel: setting("WIRE_MODEL"),
    azure: apiVersion && { apiVersion },
  }
}

function eventIn(frame: unknown): { readonly event: Event; readonly sessionId: string } | undefined {
  const { event, sessionId } = deliveryOf(fieldsOf(frame))
  return isEvent(event) && sessionId !== undefined ? { event, sessionId } : undefined
}

class Sessions {
  readonly live: LiveClient
  readonly #env: Environment
  readonly #takesQuestions: boolean
  /** The app's ids for the sessions that are being opened, whose first events may come before the answer. */
  readonly #opening = new Map<string, string | undefined>()
  readonly #prompts = new Map<string, Prompts>()

  constructor(rollcall: Rollcall, options: CopilotProcessOptions) {
    this.#env = options.env ?? process.env
    this.#takesQuestions = options.onRequest !== undefined
    this.live = createLiveClient(rollcall, options, {
      adapter: copilot,
      framing: "content-length",
      transcriptSource: savedTranscripts(copilot, { env: this.#env }),
      greet: () => this.request("connect"),
      request: this.request,
      beforePush: (frame) => void this.#beforePush(frame),
      serve: (message, tag) => serveRequest(this.live, message, tag),
      afterPush: (frame, tag) => this.#afterPush(frame, tag),
      // Copilot then saves each session's totals. If it refuses, it exits with its stdin.
      beforeHangUp: () => this.#lastly("runtime.shutdown", {}),
    })
  }

  readonly request = (method: string, params: Fields = {}): Promise<unknown> => {
    const prompts = ENDS_A_TURN.has(method) ? this.#prompts.get(String(params.sessionId)) : undefined
    return prompts?.abort(method, params) ?? this.live.rpc.request(method, params)
  }

  #lastly(method: string, params: Fields): Promise<void> {
    return this.live.intake.untilPaused(this.request(method, params).catch(() => {}))
  }

  #adopt(sessionId: string): void {
    if (this.#opening.has(sessionId)) this.live.adopt(sessionId, this.#opening.get(sessionId))
    this.#opening.delete(sessionId)
  }

  #beforePush(frame: unknown): void {
    const delivery = eventIn(frame)
    if (delivery === undefined) return
    const { event, sessionId } = delivery
    this.#adopt(sessionId)
    if (!event.agentId) this.#prompts.get(sessionId)?.before(event)
  }

  #afterPush(frame: Fields, tag: FrameTag): void {
    const delivery = eventIn(frame)
    if (delivery === undefined) return
    const { event, sessionId } = delivery
    if (!event.agentId) this.#prompts.get(sessionId)?.after(event)
    serveEvent(this.live, sessionId, event, tag)
  }

  async open(method: string, sessionId: string, options: CopilotThreadOptions = {}): Promise<AgentThread> {
    const { cwd, model = textOf(this.#env.COPILOT_MODEL), rootId } = options
    const params = {
      model,
      provider: providerIn(this.#env),
      workingDirectory: cwd && resolve(cwd),
      requestPermission: true,
      requestUserInput: this.#takesQuestions,
      streaming: true,
      includeSubAgentStreamingEvents: true,
      ...options.params,
      sessionId,
    }
    this.#opening.set(sessionId, rootId)
    await this.live.rpc
      .request(method, params, { onResult: () => this.#adopt(sessionId) })
      .finally(() => this.#opening.delete(sessionId))
    const prompts = this.#prompts.get(sessionId) ?? new Prompts(this.live, sessionId)
    this.#prompts.set(sessionId, prompts)
    return this.live.thread({
      threadId: sessionId,
      rootId,
      beginTurn: (prompt, setQueued) => prompts.send(prompt, setQueued),
      interrupt: () => this.request("session.interruptMainTurn", { sessionId }),
      request: (name, fields) => this.request(name, { sessionId, ...fields }),
      release: () => {
        this.#prompts.delete(sessionId)
        return this.#lastly("session.detach", { sessionId })
      },
    })
  }
}

/** Starts `copilot --headless`, and shakes hands with it. Rejects with a `ProviderError`, and then leaves no process. */
export async function spawnCopilot(rollcall: Rollcall, options: CopilotProcessOptions = {}): Promise<CopilotClient> {
  const sessions = new Sessions(rollcall, options)
  const { live, request } = sessions
  const pid = await live.spawn({ ...options, args: [...HEADLESS, ...(options.args ?? [])] })
  return {
    pid,
    start: (thread) => sessions.open("session.create", textOf(thread?.params?.sessionId) ?? randomUUID(), thread),
    resume: (threadId, thread) => sessions.open("session.resume", threadId, thread),
    request,
    closed: live.closed,
    close: live.close,
  }
}
