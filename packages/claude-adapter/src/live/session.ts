// One `claude` process: its frames go to the tree, and control requests go both ways.

import {
  type ClientOptions,
  type Connection,
  ConnectionClosed,
  type ProcessExit,
  type ProcessOptions,
  RequestRejected,
  type Rollcall,
} from "@agent-rollcall/core"
import {
  type Adapter,
  Answers,
  Calls,
  exitError,
  type Fields,
  isRecord,
  masker,
  messageOf,
  parseJson,
  type ProviderProcess,
  roomIn,
  secretsIn,
  startProcess,
} from "@agent-rollcall/core/adapter"
import { ExactUsage } from "./exact-usage.ts"
import { askedBy, replyTo } from "./requests.ts"

export interface Session {
  readonly connection: Connection
  readonly pid: number
  /** Resolves once the process has gone and its children have been ended. */
  readonly closed: Promise<ProcessExit>
  readonly write: (frame: object) => void
  readonly request: (subtype: string, params?: Fields) => Promise<unknown>
  readonly assertOpen: () => void
  readonly close: () => Promise<ProcessExit>
}

/** What a thread adds to its process. */
export interface Wiring {
  readonly adapter: Adapter
  /** Answers a request that is Rollcall's own business. Undefined leaves it to the app. */
  readonly serve: (request: Fields) => Promise<unknown> | undefined
  readonly afterFrame: (frame: Fields, connection: Connection) => void
}

const REQUEST_ID = /^rollcall_(\d+)$/

export async function openSession(
  rollcall: Rollcall,
  { adapter, serve, afterFrame }: Wiring,
  options: ClientOptions & ProcessOptions & { readonly exactUsage?: boolean | undefined },
): Promise<Session> {
  const { bin, args, cwd, env, onRequest, onFrame, requestTimeoutMs, exactUsage = true, ...attachOptions } = options
  const calls = new Calls("claude", rollcall.clock, requestTimeoutMs)
  const connection = rollcall.attach(adapter, { ...attachOptions, env, request })
  const answers = new Answers(rollcall, connection, (asked) => {
    const served = isRecord(asked.params) ? serve(asked.params) : undefined
    return served?.then((raw) => ({ raw })) ?? (onRequest === undefined ? "deny" : onRequest(asked))
  })
  const usage = exactUsage ? new ExactUsage(connection, env ?? process.env, rollcall.limits.lineBytes) : undefined
  const mask = masker(secretsIn(env ?? process.env))
  let child: ProviderProcess | undefined
  let closedBy: ConnectionClosed | undefined
  /** Why Claude gave up before its first turn, as when there is no such conversation to resume. */
  let refusal: string | undefined
  let isFirstResult = true

  function write(frame: object): void {
    if (closedBy !== undefined) return
    child?.write(JSON.stringify(frame))
    connection.sent(frame)
  }

  function request(subtype: string, params: Fields = {}): Promise<unknown> {
    return calls.start(subtype, (id) =>
      write({ type: "control_request", request_id: `rollcall_${id}`, request: { ...params, subtype } }),
    )
  }

  function settle({ request_id: id, subtype, response, error }: Fields): void {
    const call = calls.take(Number(REQUEST_ID.exec(String(id))?.[1]))
    if (subtype === "success") call?.resolve(response)
    else call?.reject(new RequestRejected("claude", call.method, mask(String(error ?? "it gave no reason."))))
  }

  function onLine(text: string, line: number): void {
    const frame = parseJson(text)
    // The parser's complaint about other text quotes it.
    const tag = connection.push(frame === undefined ? mask(text) : isRecord(frame) ? frame : text, line)
    if (!isRecord(frame)) return
    const { type, request_id: id, response } = frame
    if (type === "control_response" && isRecord(response)) settle(response)
    if (type === "control_cancel_request") answers.withdraw(String(id))
    if (type === "result" && isFirstResult) {
      isFirstResult = false
      if (frame.num_turns === 0 && Array.isArray(frame.errors)) refusal = frame.errors.join(" ")
    }
    if (type === "control_request" && id !== undefined) {
      const asked = isRecord(frame.request) ? frame.request : {}
      answers.ask(String(id), askedBy(asked), tag, (answer) =>
        write({ type: "control_response", response: { request_id: id, ...replyTo(asked, answer) } }),
      )
    }
    usage?.see(frame)
    afterFrame(frame, connection)
    const complain = (error: unknown) => connection.warn("listener_failed", `onFrame threw: ${messageOf(error)}`)
    if (onFrame !== undefined) (async () => onFrame(frame, tag))().catch(complain)
  }

  function onExit(exit: ProcessExit): ProcessExit {
    const error = exitError("claude", exit)
    const isUntold = refusal !== undefined && !error.message.includes(refusal)
    closedBy = isUntold ? new ConnectionClosed(`${mask(refusal ?? "")} ${error.message}`, exit) : error
    answers.withdrawAll()
    connection.end("process_exited", { detail: closedBy.message, exit })
    calls.close(closedBy)
    return exit
  }

  const { lineBytes } = rollcall.limits
  const onTooLong = (line: number): void =>
    connection.warn("line_too_long", `This line is longer than the limit of ${lineBytes} bytes, and is skipped.`, line)
  try {
    child = await startProcess("claude", { bin, args, cwd, env }, lineBytes, {
      onLine,
      onTooLong,
      pace: () => roomIn(rollcall),
    })
  } catch (error) {
    connection.end("process_exited")
    throw error
  }
  const { pid, exited, close } = child
  const closed = exited.then(async (exit) => {
    await usage?.finish()
    return onExit(exit)
  })
  return {
    connection,
    pid,
    closed,
    write,
    request,
    assertOpen() {
      if (closedBy !== undefined) throw closedBy
    },
    close: () => close().then(() => closed),
  }
}
