// One `claude` process: its frames go to the tree, and control requests go both ways.

import type { ClientOptions, ProcessOptions } from "@agent-rollcall/node"
import { type Connection, ConnectionClosed, RequestRejected, type Rollcall } from "@agent-rollcall/core"
import {
  type Adapter,
  type Fields,
  fieldsOf,
  guardOnFrame,
  isRecord,
  parseJson,
  secretMasker,
} from "@agent-rollcall/core/adapter"
import { Answers, Calls, Intake, type ProviderProcess, startProcess } from "@agent-rollcall/node/adapter"
import { ExactUsage } from "./exact-usage.ts"
import { askedBy, replyTo } from "./requests.ts"

export interface Session {
  readonly connection: Connection
  readonly pid: number
  /** Resolves once the process has gone and its children have been ended. */
  readonly closed: Promise<ConnectionClosed>
  readonly write: (frame: object) => void
  readonly request: (subtype: string, params?: Fields) => Promise<unknown>
  readonly assertOpen: () => void
  readonly close: () => Promise<unknown>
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

export async function openSession(
  rollcall: Rollcall,
  { adapter, onAttached, serve, afterFrame }: Wiring,
  options: ClientOptions & ProcessOptions & { readonly exactUsage?: boolean | undefined },
  beforeStart?: (connection: Connection) => Promise<void>,
): Promise<Session> {
  const { env, onRequest, onFrame, requestTimeoutMs, exactUsage = true } = options
  const connection = rollcall.attach(adapter, { ...options, request })
  onAttached(connection)
  const intake = new Intake(rollcall.clock, connection)
  const calls = new Calls("claude", intake.clock, requestTimeoutMs)
  const answers = new Answers(rollcall, connection, (asked) => {
    const served = isRecord(asked.params) ? serve(asked.params) : undefined
    return served?.then((raw) => ({ raw })) ?? (onRequest === undefined ? "deny" : onRequest(asked))
  })
  const usage = exactUsage ? new ExactUsage(connection, env ?? process.env, rollcall.limits.lineBytes) : undefined
  const mask = secretMasker(env)
  const show = guardOnFrame(connection, onFrame)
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
    const tag = connection.push(isRecord(frame) ? frame : text, line)
    if (!isRecord(frame)) return
    const { type, request_id: id, response } = frame
    if (type === "control_response" && isRecord(response)) settle(response)
    if (type === "control_cancel_request") answers.withdraw(String(id))
    if (type === "result" && isFirstResult) {
      isFirstResult = false
      if (frame.num_turns === 0 && Array.isArray(frame.errors)) refusal = frame.errors.join(" ")
    }
    if (type === "control_request" && id !== undefined) {
      const asked = fieldsOf(frame.request)
      answers.ask(String(id), askedBy(asked), tag, (answer) =>
        write({ type: "control_response", response: { request_id: id, ...replyTo(asked, answer) } }),
      )
    }
    usage?.see(frame)
    afterFrame(frame, connection)
    show(frame, tag)
  }

  function onExit(error: ConnectionClosed): ConnectionClosed {
    const { exit } = error
    const isUntold = refusal !== undefined && !error.message.includes(refusal)
    closedBy = isUntold ? new ConnectionClosed(`${mask(refusal ?? "")} ${error.message}`, exit) : error
    answers.withdrawAll()
    connection.end("process_exited", { detail: closedBy.message, exit })
    calls.close(closedBy)
    return closedBy
  }

  try {
    if (beforeStart !== undefined) await beforeStart(connection)
    child = await startProcess(rollcall, connection, { ...options, provider: "claude", intake, onLine })
  } catch (error) {
    connection.end("process_exited")
    throw error
  }
  const { pid, close } = child
  const closed = child.closed.then(async (reason) => {
    await usage?.finish()
    return onExit(reason)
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
