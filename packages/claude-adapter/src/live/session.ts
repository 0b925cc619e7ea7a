// What is Claude's own in the live client of one process: control requests both ways, and why it gave up.

import type { Answer, ClientOptions } from "@agent-rollcall/node"
import { type Connection, ConnectionClosed, type FrameTag, RequestRejected, type Rollcall } from "@agent-rollcall/core"
import { type Adapter, type Fields, fieldsOf, isRecord } from "@agent-rollcall/core/adapter"
import { asText } from "@agent-rollcall/core/internal"
import { type Asked, createLiveClient, type LiveClient } from "@agent-rollcall/node/adapter"
import { ExactUsage } from "./exact-usage.ts"
import { SavedSource } from "./saved-source.ts"

export interface Session {
  readonly live: LiveClient
  readonly request: (subtype: string, params?: Fields) => Promise<unknown>
}

/** What a thread adds to its process. */
export interface Wiring {
  readonly adapter: Adapter
  readonly onAttached: (connection: Connection) => void
  /** Answers a request that is Rollcall's own business. Undefined leaves it to the app. */
  readonly serve: (request: Fields) => Promise<unknown> | undefined
  readonly afterFrame: (frame: Fields, connection: Connection) => void
}

const REQUEST_ID = /^rollcall_(\d+)$/

type Reply =
  | { readonly subtype: "success"; readonly response: unknown }
  | { readonly subtype: "error"; readonly error: string }

const success = (response: unknown): Reply => ({ subtype: "success", response })

function kindOf({ subtype, tool_name: tool }: Fields): Asked["kind"] {
  if (subtype === "can_use_tool") return tool === "AskUserQuestion" ? "input" : "approval"
  return subtype === "elicitation" ? "input" : "other"
}

/** A command is shown as it will run, never by the model's description of it. */
function summaryOf({ tool_name: tool, input, description, message }: Fields): string | null {
  const { command, file_path: path, url, questions } = fieldsOf(input)
  const question: unknown = Array.isArray(questions) && isRecord(questions[0]) ? questions[0].question : undefined
  const subject = [command, path, url, question, message, description].find((text) => typeof text === "string")
  return [tool, subject].filter((part) => typeof part === "string").join(": ") || null
}

const askedBy = (request: Fields): Asked => ({
  provider: "claude",
  kind: kindOf(request),
  summary: summaryOf(request),
  method: asText(request.subtype),
  params: request,
})

function replyTo(request: Fields, answer: Answer): Reply {
  if (typeof answer === "object") return success(answer.raw)
  const isAllowed = answer === "allow"
  switch (request.subtype) {
    case "can_use_tool":
      return success(
        isAllowed
          ? { behavior: "allow", updatedInput: request.input }
          : { behavior: "deny", message: "The user declined this request." },
      )
    case "elicitation":
      return success({ action: isAllowed ? "accept" : "decline" })
    default:
      return { subtype: "error", error: `This client does not serve ${asText(request.subtype)}.` }
  }
}

/** Its process is yet to be spawned. */
export function createSession(
  rollcall: Rollcall,
  { adapter, onAttached, serve, afterFrame }: Wiring,
  options: ClientOptions & { readonly exactUsage?: boolean | undefined },
): Session {
  const { env = process.env, exactUsage = true } = options
  /** Why Claude gave up before its first turn, as when there is no such conversation to resume. */
  let refusal: string | undefined
  let isFirstResult = true

  const onRequest: ClientOptions["onRequest"] = (asked) => {
    const served = isRecord(asked.params) ? serve(asked.params) : undefined
    return served?.then((raw) => ({ raw })) ?? (options.onRequest === undefined ? "deny" : options.onRequest(asked))
  }
  const files = new SavedSource(env)
  const live = createLiveClient(
    rollcall,
    { ...options, onRequest },
    {
      adapter,
      withdrawsRequests: true,
      request,
      beforePush: files.see,
      afterPush,
      afterExit,
      transcriptSource: files.read,
    },
  )
  const { connection, calls, answers, send, mask } = live
  onAttached(connection)
  const usage = exactUsage ? new ExactUsage(connection, env, rollcall.limits.lineBytes) : undefined

  function request(subtype: string, params: Fields = {}): Promise<unknown> {
    return calls.start(subtype, (id) =>
      send({ type: "control_request", request_id: `rollcall_${id}`, request: { ...params, subtype } }),
    )
  }

  function settle({ request_id: id, subtype, response, error }: Fields): void {
    const call = calls.take(Number(REQUEST_ID.exec(asText(id))?.[1]))
    if (subtype === "success") call?.resolve(response)
    else call?.reject(new RequestRejected("claude", call.method, mask(asText(error ?? "it gave no reason."))))
  }

  function afterPush(frame: Fields, tag: FrameTag): void {
    const { type, request_id: id, response } = frame
    if (type === "control_response" && isRecord(response)) settle(response)
    if (type === "control_cancel_request") answers.withdraw(asText(id))
    if (type === "result" && isFirstResult) {
      isFirstResult = false
      if (frame.num_turns === 0 && Array.isArray(frame.errors)) refusal = frame.errors.map(asText).join(" ")
    }
    if (type === "control_request" && id !== undefined) {
      const asked = fieldsOf(frame.request)
      answers.ask(asText(id), askedBy(asked), tag, (answer) =>
        send({ type: "control_response", response: { request_id: id, ...replyTo(asked, answer) } }),
      )
    }
    usage?.see(frame)
    afterFrame(frame, connection)
  }

  async function afterExit(reason: ConnectionClosed): Promise<ConnectionClosed> {
    await usage?.finish()
    if (refusal === undefined || reason.message.includes(refusal)) return reason
    return new ConnectionClosed(`${mask(refusal)} ${reason.message}`, reason.exit)
  }

  return { live, request }
}
