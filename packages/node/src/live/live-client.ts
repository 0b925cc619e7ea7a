// The one live client. A frame goes from the transport through the intake, which keeps a store's pace, to `dispatch`.
// A drop suspends the client: what is open fails, and new requests are held until it has joined again and caught up.
// Every way of ending goes through `end`, once.

import { ConnectionClosed, type ConnectionEnd, type Fields, type FrameTag, type Rollcall } from "@agent-rollcall/core"
import { guardOnFrame, isRecord, messageOf, parseJson, secretMasker } from "@agent-rollcall/core/adapter"
import { secretsIn, setDeaf } from "@agent-rollcall/core/internal"
import { Answers } from "./answers.ts"
import { Calls, Hold } from "./calls.ts"
import type { ClientOptions } from "./client.ts"
import { Intake } from "./intake.ts"
import { JsonRpc, type RpcMessage, type RpcReply } from "./json-rpc.ts"
import { startProcess } from "./process.ts"
import type { Channel, LiveClient, OpenChannel, Protocol } from "./protocol.ts"
import { type Link, type ReconnectOptions, Reconnector } from "./reconnect.ts"
import { createThread } from "./thread.ts"

interface Transport {
  readonly write?: ((text: string) => void) | undefined
  /** Ends the client too. */
  readonly hangUp: () => Promise<unknown>
}

/** The steps of `join` one by one, for a simulation that decides when a socket drops and comes back. */
export interface SteppedClient extends LiveClient {
  readonly intake: Intake
  readonly use: (transport: Transport) => void
  readonly suspend: (reason: ConnectionClosed) => void
  readonly recover: (open: () => Promise<void>) => Promise<void>
}

const CLOSED = "The client was closed."
const NOT_SERVED = { error: { code: -32601, message: "The client does not serve this request." } }
const SERVE_FAILED = { error: { code: -32603, message: "The client could not serve this request." } }

/**
 * Attaches `protocol.adapter`, and does what is the same for every provider: framing, masking, dispatch, held requests,
 * backpressure, reconnecting and closing. Throws a `RangeError` for an option out of range.
 */
export function createLiveClient(
  rollcall: Rollcall,
  options: ClientOptions & ReconnectOptions,
  protocol: Protocol,
): LiveClient {
  const { adapter, secrets, isOneWay, isBare, retryAfter, framing } = protocol
  if (typeof adapter?.open !== "function") throw new TypeError("A live client's protocol needs an `adapter`.")
  const { name: provider } = adapter
  const { requestTimeoutMs: timeoutMs } = options
  const reconnector = new Reconnector(provider, rollcall.clock, options)
  const env = secrets === undefined ? options.env : { ...options.env, ...secrets }
  const given = Object.values(secrets ?? {}).filter((secret) => secret !== undefined)
  const mask = secretMasker([...secretsIn(process.env), ...secretsIn(options.env ?? {}), ...given])
  const transcriptSource = options.transcriptSource ?? protocol.transcriptSource
  const connection = rollcall.attach(adapter, { ...options, env, request: control, transcriptSource })
  const intake = new Intake(rollcall.clock, connection)
  const { clock } = intake
  const rpc = new JsonRpc({ provider, clock, timeoutMs, isBare, retryAfter, mask, send })
  const calls = new Calls(provider, clock, timeoutMs)
  const answers = new Answers(rollcall, connection, options.onRequest, { deniesAtEnd: !protocol.withdrawsRequests })
  const show = guardOnFrame(connection, options.onFrame)
  const isBulk = options.onFrame === undefined ? protocol.isBulk : undefined
  /** Stop and catching up need only the handshake. The app's requests also need their threads resumed. */
  const untilGreeted = new Hold(provider, clock, timeoutMs)
  const untilReady = new Hold(provider, clock, timeoutMs)
  const roots = new Set<string>()
  /** Kept here, since asking the connection for one would bring back a root that the app has forgotten. */
  const rootIds = new Map<string, string>()
  const ending = new AbortController()
  let transport: Transport = { hangUp: async () => end("connection_lost", new ConnectionClosed(CLOSED)) }
  let hasStarted = false
  let closing: Promise<void> | undefined
  let closedBy: ConnectionClosed | undefined
  let onClosed = (_reason: ConnectionClosed): void => {}
  const closed = new Promise<ConnectionClosed>((resolve) => (onClosed = resolve))

  /** A hook reads what the provider sent, and one odd frame must not end the app. */
  function hookFailed(error: unknown, line?: number): void {
    connection.warn("adapter_failed", `A hook of ${provider}'s protocol threw: ${mask(messageOf(error))}`, line)
  }

  function guarded<A>(hook: () => A, line?: number): A | undefined {
    try {
      return hook()
    } catch (error) {
      hookFailed(error, line)
      return undefined
    }
  }

  /** A request that no hook can answer gets an error, or the provider would wait for ever. */
  function serve(message: RpcMessage, tag: FrameTag, line?: number): void {
    const refuse = (reply: RpcReply) => message.id !== undefined && rpc.reply(message.id, reply)
    try {
      if (protocol.serve || protocol.afterPush) protocol.serve?.(message, tag)
      else refuse(NOT_SERVED)
    } catch (error) {
      hookFailed(error, line)
      refuse(SERVE_FAILED)
    }
  }

  function dispatch(input: unknown, line?: number): void {
    if (closedBy !== undefined) return
    const isText = typeof input === "string"
    const frame = !isText ? input : isBulk && guarded(() => isBulk(input), line) ? undefined : parseJson(input)
    const message = rpc.take(frame)
    const owner = frame === undefined ? undefined : guarded(() => protocol.beforePush?.(frame), line)
    if (owner !== undefined) return show(frame, { owner, subagentId: null, rootId: null, isRequest: false })
    // The connection reads it, or says what is wrong with it.
    if (!isRecord(frame)) return void connection.push(input, line)
    const tag = connection.push(frame, line)
    if (message !== undefined) serve(message, tag, line)
    guarded(() => protocol.afterPush?.(frame, tag), line)
    show(frame, tag)
  }

  function send(frame: object | string): void {
    if (closedBy !== undefined) return
    transport.write?.(typeof frame === "string" ? frame : JSON.stringify(frame))
    connection.sent(frame)
  }

  function control(method: string, params: Fields): Promise<unknown> {
    const ask = () => (protocol.request ? protocol.request(method, params) : rpc.request(method, params))
    return isOneWay ? ask() : untilGreeted.pass(method, ask)
  }

  function assertOpen(): void {
    if (closedBy !== undefined) throw closedBy
  }

  function withdrawRequests(): void {
    guarded(() => protocol.onWithdrawn?.())
    answers.withdrawAll()
  }

  function end(cause: ConnectionEnd, reason?: ConnectionClosed): void {
    intake.flush()
    if (closedBy !== undefined) return
    const why = (closedBy = reason ?? new ConnectionClosed(CLOSED))
    ending.abort()
    for (const open of [rpc, calls, untilGreeted, untilReady]) open.close(closedBy)
    guarded(() => protocol.onEnd?.(why))
    withdrawRequests()
    connection.end(cause, { detail: reason?.message, exit: reason?.exit })
    onClosed(closedBy)
  }

  function startOnce(): void {
    if (hasStarted) throw new TypeError("A live client has one process or server. Make another client for the next.")
    hasStarted = true
  }

  async function spawn(processOptions: Parameters<LiveClient["spawn"]>[0]): Promise<number> {
    startOnce()
    const starting = startProcess(rollcall, connection, {
      ...processOptions,
      provider,
      framing,
      intake,
      onLine: dispatch,
    })
    const child = await starting.catch((error) => {
      end("process_exited", new ConnectionClosed(messageOf(error)))
      throw error
    })
    const gone = child.closed.then(async (reason) =>
      end("process_exited", protocol.afterExit ? await protocol.afterExit(reason) : reason),
    )
    transport = { write: child.write, hangUp: () => child.close().then(() => gone) }
    try {
      // It may have been closed while the process started.
      assertOpen()
      await protocol.greet?.()
      return child.pid
    } catch (error) {
      await transport.hangUp()
      throw error
    }
  }

  /** A provider asks its open questions again once their threads are resumed. */
  function suspend(reason: ConnectionClosed): void {
    setDeaf(connection, true)
    untilGreeted.shut()
    untilReady.shut()
    withdrawRequests()
    for (const open of [rpc, calls]) open.failOpen(reason)
  }

  /** Frames that come meanwhile wait, so that they follow the past. They cannot where the answers are among them. */
  async function readingBack(read: () => Promise<void>): Promise<void> {
    if (!isOneWay) return read()
    await intake.holding(read)
    await intake.drained()
  }

  /** Rejects if the channel drops again meanwhile. */
  async function recover(open: () => Promise<void>): Promise<void> {
    await readingBack(async () => {
      await open()
      await protocol.greet?.()
      untilGreeted.open()
      await connection.catchUp({ only: [...roots] })
    })
    setDeaf(connection, false)
    untilReady.open()
  }

  async function join(openChannel: OpenChannel): Promise<void> {
    startOnce()
    const { signal } = ending
    let channel: Channel | undefined
    let dropped = Promise.resolve("")

    const onDrop = (cause: string): string => {
      suspend(new ConnectionClosed(`The connection to ${provider} dropped before it answered: ${cause}.`))
      return cause
    }
    async function open(): Promise<void> {
      channel = await openChannel({ signal, silenceMs: reconnector.silenceMs })
      dropped = channel.ended.then(onDrop)
      assertOpen()
    }
    async function linkAfter(entering: Promise<unknown>): Promise<Link> {
      try {
        await entering
        // Once more, since a catch-up that outlived its channel has let the requests through.
        return { ended: dropped.then(onDrop) }
      } catch (error) {
        channel?.drop(messageOf(error))
        await dropped
        throw error
      }
    }
    async function leave(reason: ConnectionClosed): Promise<void> {
      end("connection_lost", reason)
      await dropped
    }

    transport = { write: (text) => channel?.write?.(text), hangUp: () => leave(new ConnectionClosed(CLOSED)) }
    try {
      const first = await linkAfter(open().then(() => protocol.greet?.()))
      void reconnector.stayJoined(first, () => linkAfter(recover(open)), signal).then(leave)
    } catch (error) {
      await leave(new ConnectionClosed(messageOf(error)))
      throw error
    }
  }

  function addRoot(threadId: string, rootId: string): void {
    roots.add(threadId)
    rootIds.set(threadId, rootId)
  }

  async function stopIfBusy([threadId, rootId]: [string, string]): Promise<void> {
    if (closedBy !== undefined) return
    if (!rollcall.isSettled(rootId) || connection.turn(threadId)?.willWake) await rollcall.stop(rootId)
  }

  async function close(): Promise<void> {
    // Whatever a Stop could not do, hanging up does.
    await Promise.allSettled([...rootIds].map(stopIfBusy))
    try {
      if (closedBy === undefined && !untilGreeted.isShut) await protocol.beforeHangUp?.()
    } finally {
      await transport.hangUp()
    }
  }

  const client: SteppedClient = {
    connection,
    intake,
    rpc,
    calls,
    answers,
    mask,
    roots,
    closed,
    get isReady() {
      return !untilReady.isShut
    },
    get hasEnded() {
      return closedBy !== undefined
    },
    spawn,
    join,
    receive: (frame) => intake.add(() => dispatch(frame)),
    receiveNow: (frame) => dispatch(frame),
    send,
    whenReady: (method, request) => untilReady.pass(method, request),
    adopt: (threadId, rootId) => addRoot(threadId, connection.declareRoot(threadId, rootId)),
    async thread(driver) {
      const release = async (): Promise<void> => {
        roots.delete(driver.threadId)
        rootIds.delete(driver.threadId)
        await driver.release?.()
      }
      const thread = await createThread(rollcall, connection, { assertOpen, ...driver, release, closed })
      addRoot(driver.threadId, thread.id)
      return thread
    },
    catchUp: (threadId) => readingBack(() => connection.catchUp({ only: [threadId] })),
    assertOpen,
    close: () => (closing ??= close()),
    end,
    use: (next) => void (transport = next),
    suspend,
    recover,
  }
  return client
}
