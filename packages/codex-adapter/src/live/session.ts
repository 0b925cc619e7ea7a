// A client's roots, and their fate when the transport drops, comes back or ends.

import type { AgentThread } from "@agent-rollcall/node"
import {
  type Connection,
  ConnectionClosed,
  type ConnectionEnd,
  RequestRejected,
  type Rollcall,
} from "@agent-rollcall/core"
import { type Adapter, type Fields, fieldsOf, type Memory, textOf } from "@agent-rollcall/core/adapter"
import { createThread } from "@agent-rollcall/node/adapter"
import { codex } from "../adapter.ts"
import { type Asker, endCommands, interrupt, mapFew } from "../control/ask.ts"
import { loadedUnder } from "../control/family.ts"
import { noteHelper } from "../threads.ts"
import { Gate } from "./gate.ts"
import type { CodexClient, CodexOptions, CodexThreadOptions } from "./options.ts"
import { Ownership, withOwnRoots } from "./ownership.ts"
import { Peer, type Transport } from "./peer.ts"

const OPENS_A_ROOT = new Set(["thread/start", "thread/resume", "thread/fork"])

/** Codex need not answer for a client to close. */
const CLEAN_UP_MS = 1000

const threadIn = (result: unknown): Fields => fieldsOf(fieldsOf(result).thread)

export class Session {
  readonly peer: Peer
  readonly connection: Connection
  readonly #rollcall: Rollcall
  /** Stop and catching up need only the handshake. The app's requests also need their threads resumed. */
  readonly #connected: Gate
  readonly #caughtUp: Gate
  /** The roots that this client opened, with the settings that a restarted server must be told again. */
  readonly #roots = new Map<string, { readonly rootId: string; readonly settings: Fields }>()
  /** Roots that were closed, and whose threads are still being unsubscribed. */
  readonly #leaving = new Map<string, Promise<void>>()
  /** Looks threads up, with the memory of who is whose parent that Stop has too. */
  readonly #asker: Asker
  /** Undefined if the server is this client's alone. */
  readonly #ownership: Ownership | undefined
  #rootsOpening = 0
  readonly #closed: Promise<ConnectionClosed>
  #onClosed = (_reason: ConnectionClosed): void => {}
  #closedBy: ConnectionClosed | null = null

  constructor(rollcall: Rollcall, options: CodexOptions, transport: Transport) {
    this.#rollcall = rollcall
    this.#closed = new Promise((resolve) => (this.#onClosed = resolve))
    let local: Memory = new Map()
    const open: Adapter["open"] = (memory) => {
      local = memory.local
      return transport.isShared ? withOwnRoots(codex.open(memory), (id) => this.#roots.has(id)) : codex.open(memory)
    }
    const request = (method: string, params: Fields) => this.#control(method, params)
    this.connection = rollcall.attach({ ...codex, open }, { ...options, request })
    this.#asker = { local, request: (method, params) => this.peer.requestAside(method, params) }
    this.#ownership = transport.isShared
      ? new Ownership({
          asker: this.#asker,
          clock: rollcall.clock,
          warn: this.connection.warn,
          rootIdOf: (threadId) => (this.#roots.has(threadId) ? this.connection.turn(threadId)?.rootId : undefined),
          isOpeningRoot: () => this.#rootsOpening > 0,
        })
      : undefined
    this.peer = new Peer(rollcall, this.connection, options, transport, this.#ownership, local)
    this.#connected = new Gate(this.peer.intake.clock, options.requestTimeoutMs)
    this.#caughtUp = new Gate(this.peer.intake.clock, options.requestTimeoutMs)
  }

  get hasEnded(): boolean {
    return this.#closedBy !== null
  }

  /** Codex asks its open questions again once their threads are resumed. */
  suspend(reason: ConnectionClosed): void {
    this.#connected.shut()
    this.#caughtUp.shut()
    this.peer.withdrawRequests()
    this.peer.rpc.failOpen(reason)
  }

  /** Rejects if the transport drops again meanwhile. */
  async recover(): Promise<void> {
    await this.peer.shakeHands()
    this.#connected.open()
    await this.connection.catchUp({ only: [...this.#roots.keys()] })
    this.#caughtUp.open()
  }

  end(cause: ConnectionEnd, reason: ConnectionClosed): void {
    if (this.#closedBy !== null) return
    this.#closedBy = reason
    this.peer.rpc.close(reason)
    for (const gate of [this.#connected, this.#caughtUp]) gate.fail(reason)
    this.peer.withdrawRequests()
    this.connection.end(cause, { detail: reason.message, exit: reason.exit })
    this.#onClosed(reason)
  }

  client(pid: number | null, hangUp: () => Promise<unknown>): CodexClient {
    let closing: Promise<void> | undefined
    const close = async (): Promise<void> => {
      await Promise.allSettled([...this.#roots].map(([threadId, { rootId }]) => this.#stopIfBusy(threadId, rootId)))
      await this.#endAllCommands()
      await hangUp()
    }
    return {
      pid,
      closed: this.#closed,
      request: (method, params = {}) => this.#request(method, params),
      start: (options = {}) => this.#open("thread/start", {}, options),
      resume: async (threadId, options = {}) => {
        await this.#leaving.get(threadId)
        const thread = await this.#open("thread/resume", { threadId, excludeTurns: true }, options)
        await this.connection.catchUp({ only: [thread.threadId] })
        return thread
      },
      close: () => (closing ??= close()),
    }
  }

  async #stopIfBusy(threadId: string, rootId: string): Promise<void> {
    if (this.hasEnded) return
    if (!this.#rollcall.isSettled(rootId) || this.connection.turn(threadId)?.willWake) await this.#rollcall.stop(rootId)
  }

  /** A tree that has settled may have left commands running, and a server that is shared outlives this client. */
  async #endAllCommands(): Promise<void> {
    if (this.hasEnded || this.#ownership === undefined || this.#connected.isShut) return
    await this.#briefly(Promise.all([...this.#roots.keys()].map((threadId) => this.#endCommandsUnder(threadId))))
  }

  async #briefly(cleaning: Promise<unknown>): Promise<void> {
    let cancel = (): void => {}
    const overdue = new Promise<void>((resolve) => (cancel = this.#rollcall.clock.after(CLEAN_UP_MS, resolve)))
    await this.peer.intake.untilPaused(Promise.race([cleaning, overdue]))
    cancel()
  }

  /** Gives the loaded threads of the tree. */
  async #endCommandsUnder(rootId: string): Promise<ReadonlyArray<string>> {
    const threadIds = [rootId, ...(await loadedUnder(this.#asker, rootId).catch(() => []))]
    await this.#briefly(mapFew(threadIds, (threadId) => endCommands(this.#asker.request, threadId)))
    return threadIds
  }

  #control(method: string, params: Fields): Promise<unknown> {
    const settings = method === "thread/resume" ? this.#roots.get(String(params.threadId))?.settings : undefined
    const mayBeForeign = method === "thread/read" && this.#ownership?.isOurs(String(params.threadId)) === false
    return this.#connected.pass(method, () =>
      mayBeForeign ? this.peer.requestAside(method, params) : this.peer.rpc.request(method, { ...settings, ...params }),
    )
  }

  #request(method: string, params: Fields, rootId?: string): Promise<unknown> {
    if (OPENS_A_ROOT.has(method)) return this.#requestRoot(method, params, rootId)
    // A review may run in a thread of its own.
    const onResult = (result: unknown): void => {
      const [review, reviewed] = [textOf(fieldsOf(result).reviewThreadId), textOf(fieldsOf(params).threadId)]
      if (review && reviewed && review !== reviewed) noteHelper(this.#asker, review, reviewed)
    }
    return this.#caughtUp.pass(method, () => this.peer.rpc.request(method, params, { onResult }))
  }

  #requestRoot(method: string, params: Fields, rootId: string | undefined): Promise<unknown> {
    // Before the response is pushed, which would name the root by Codex's id.
    const adopt = (result: unknown): void => {
      const { id, parentThreadId } = threadIn(result)
      if (typeof id !== "string" || parentThreadId) return
      const { history, path, ...settings } = params
      this.#roots.set(id, { rootId: this.connection.declareRoot(id, rootId), settings })
    }
    this.#rootsOpening++
    return this.#caughtUp
      .pass(method, () => this.peer.rpc.request(method, params, { onResult: adopt }))
      .finally(() => this.#rootsOpening--)
  }

  async #open(method: string, own: Fields, { cwd, model, rootId, params }: CodexThreadOptions): Promise<AgentThread> {
    const { id: threadId } = threadIn(await this.#request(method, { cwd, model, ...params, ...own }, rootId))
    if (typeof threadId !== "string" || !this.#roots.has(threadId)) {
      throw new RequestRejected(
        "codex",
        method,
        "its answer shows no root thread. A child is reached through its root.",
      )
    }
    let beginning: Promise<unknown> | undefined
    return createThread(this.#rollcall, this.connection, {
      threadId,
      rootId,
      beginTurn: (prompt, setQueued) => (beginning = this.#beginTurn(threadId, prompt, setQueued)),
      interrupt: async () => {
        // One that overtook the prompt would find no turn to end.
        await beginning?.catch(() => {})
        await interrupt((name, fields) => this.#request(name, fields), threadId)
      },
      request: (name, fields) => this.#request(name, { threadId, ...fields }),
      release: () => this.#release(threadId),
      assertOpen: () => {
        if (this.#closedBy !== null) throw this.#closedBy
      },
      closed: this.#closed,
    })
  }

  async #beginTurn(threadId: string, text: string, setQueued: (isQueued: boolean) => void): Promise<void> {
    // The end of an earlier turn, found while catching up, is not this one's.
    setQueued(true)
    const failing = this.peer.failingTurns.untilOver(threadId)
    if (failing !== undefined) await failing
    await this.#caughtUp.pass("turn/start", async () => setQueued(false))
    const turnId = () => this.connection.turn(threadId)?.id
    const before = turnId()
    try {
      await this.#request("turn/start", { threadId, input: [{ type: "text", text }] })
    } catch (error) {
      if (!(error instanceof ConnectionClosed)) throw error
      // Only the answer may have been lost. Catching up shows whether the turn began.
      await this.#caughtUp.pass("turn/start", async () => {})
      if (turnId() === before) throw error
    }
  }

  #release(rootId: string): Promise<void> {
    this.#roots.delete(rootId)
    const left = this.#unsubscribe(rootId).finally(() => this.#leaving.delete(rootId))
    this.#leaving.set(rootId, left)
    return this.peer.intake.untilPaused(left)
  }

  /** Codex unloads a thread some time after its last subscriber has left. */
  async #unsubscribe(rootId: string): Promise<void> {
    const { request } = this.#asker
    const threadIds = await this.#endCommandsUnder(rootId)
    await Promise.allSettled(threadIds.map((threadId) => request("thread/unsubscribe", { threadId })))
  }
}
