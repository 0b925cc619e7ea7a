// What is Codex's own in a live client, whatever carries it: the handshake, its requests, and its roots.

import { type AgentThread, savedTranscripts } from "@agent-rollcall/node"
import { ConnectionClosed, type Environment, RequestRejected, type Rollcall } from "@agent-rollcall/core"
import { type Adapter, type Control, type Fields, fieldsOf, type Memory, textOf } from "@agent-rollcall/core/adapter"
import { createLiveClient, type LiveClient } from "@agent-rollcall/node/adapter"
import { backoff } from "@agent-rollcall/node/internal"
import { codex } from "../adapter.ts"
import { CLEANED, commandsLost } from "../commands.ts"
import { type Asker, endCommands, interrupt, mapFew, OVERLOADED } from "../control/ask.ts"
import { openControl } from "../control/control.ts"
import { loadedUnder } from "../control/family.ts"
import { noteHelper, rootOf } from "../threads.ts"
import { serve } from "./approvals.ts"
import { FailingTurns } from "./failing-turns.ts"
import type { CodexClient, CodexOptions, CodexThreadOptions } from "./options.ts"
import { Ownership, withOwnRoots } from "./ownership.ts"
import { readUnlisted } from "./unlisted.ts"

const OPENS_A_ROOT = new Set(["thread/start", "thread/resume", "thread/fork"])
const DELTA = /^\{"method":"[\w/]+[dD]elta","params":/
const MOST_ATTEMPTS = 10

/** Codex need not answer for a client to close. */
const CLEAN_UP_MS = 1000

const threadIn = (result: unknown): Fields => fieldsOf(fieldsOf(result).thread)

interface Server {
  /** Whether other apps may use it too. */
  readonly isShared: boolean
  readonly secrets?: Environment
}

export class Session {
  readonly live: LiveClient
  readonly #rollcall: Rollcall
  readonly #options: CodexOptions
  /** By root: what a restarted server must be told again. */
  readonly #settings = new Map<string, Fields>()
  /** Roots that were closed, and whose threads are still being unsubscribed. */
  readonly #leaving = new Map<string, Promise<void>>()
  /** Looks threads up, with the memory of who is whose parent that Stop has too. */
  readonly #asker: Asker
  /** Undefined if the server is this client's alone. */
  readonly #ownership: Ownership | undefined
  readonly #failingTurns: FailingTurns
  #rootsOpening = 0
  #isAnswerAside = false

  constructor(rollcall: Rollcall, options: CodexOptions, { isShared, secrets }: Server) {
    this.#rollcall = rollcall
    this.#options = options
    let local: Memory = new Map()
    const open: Adapter["open"] = (memory, wants) => {
      local = memory.local
      const translator = codex.open(memory, wants)
      return isShared ? withOwnRoots(translator, (id) => this.#settings.has(id)) : translator
    }
    const control: Adapter["control"] = (context) =>
      this.#forOpenRoots(openControl(context, isShared ? undefined : readUnlisted))
    this.live = createLiveClient(rollcall, options, {
      adapter: { ...codex, open, control },
      transcriptSource: isShared ? undefined : savedTranscripts(codex, { env: options.env }),
      secrets,
      isBare: true,
      withdrawsRequests: true,
      retryAfter: ({ code }, attempt) =>
        code === OVERLOADED && attempt < MOST_ATTEMPTS ? backoff(attempt, 50, 4000) : null,
      request: (method, params) => this.#control(method, params),
      greet: () => this.shakeHands(),
      isBulk: (text) => DELTA.test(text),
      beforePush: (frame) => this.#beforePush(fieldsOf(frame)),
      serve: (message, tag) => serve(this.live, local, this.#ownership, message, tag),
      afterPush: () => this.#ownership?.reconsider(),
      onWithdrawn: () => {
        this.#failingTurns.releaseAll()
        this.#ownership?.withdrawAll()
      },
      // A tree that has settled may have left commands running, and a server that is shared outlives this client.
      beforeHangUp: isShared ? () => this.#endAllCommands() : undefined,
    })
    const { connection, intake, roots } = this.live
    this.#failingTurns = new FailingTurns(intake.clock)
    this.#asker = { local, request: (method, params) => this.#requestAside(method, params) }
    this.#ownership = isShared
      ? new Ownership({
          asker: this.#asker,
          clock: rollcall.clock,
          warn: connection.warn,
          rootIdOf: (threadId) => (roots.has(threadId) ? connection.turn(threadId)?.rootId : undefined),
          isOpeningRoot: () => this.#rootsOpening > 0,
        })
      : undefined
  }

  async shakeHands(): Promise<void> {
    const { clientInfo = { name: "agent-rollcall", version: "1" }, capabilities } = this.#options
    await this.live.rpc.request("initialize", { clientInfo, capabilities: { experimentalApi: true, ...capabilities } })
    this.live.rpc.notify("initialized")
  }

  client(pid: number | null): CodexClient {
    const { closed, close, catchUp } = this.live
    return {
      pid,
      closed,
      close,
      request: (method, params = {}) => this.#request(method, params),
      start: (options = {}) => this.#open("thread/start", {}, options),
      resume: async (threadId, options = {}) => {
        await this.#leaving.get(threadId)
        const thread = await this.#open("thread/resume", { threadId, excludeTurns: true }, options)
        await catchUp(thread.threadId)
        return thread
      },
    }
  }

  /** Nobody would hear, or stop, a run under a root that was closed. */
  #forOpenRoots(control: Control): Control {
    return {
      ...control,
      send: async (child, text) => {
        const rootId = rootOf(this.#asker, child.id)
        if (rootId !== undefined && !this.#settings.has(rootId))
          throw new Error("its root is closed. Resume that first.")
        await control.send?.(child, text)
      },
    }
  }

  #endInputUnder(threadId: string): void {
    const { connection } = this.live
    const rootId = connection.turn(threadId)?.rootId
    const open = rootId === undefined ? [] : this.#rollcall.list({ rootId }).filter(({ can }) => can.send)
    const ids = open.map(({ id }) => id.slice(this.#options.prefix?.length ?? 0))
    const own = ids.filter((id) => rootOf(this.#asker, id) === threadId)
    if (own.length > 0) connection.signal(own.map((id) => ({ type: "describe", id, takesInput: false })))
  }

  #beforePush({ method, params }: Fields): "connection" | undefined {
    // Before the tree, whose listeners may send the next prompt.
    if (typeof method === "string") this.#failingTurns.hear(method, fieldsOf(params))
    if (!this.#isAnswerAside) return undefined
    this.#isAnswerAside = false
    this.#ownership?.reconsider()
    return "connection"
  }

  /** The tree does not get the answer, from which it would list a thread that may be another app's. */
  #requestAside(method: string, params: Fields): Promise<unknown> {
    return this.live.rpc.request(method, params, { onResult: () => (this.#isAnswerAside = true) })
  }

  #endAllCommands(): Promise<void> {
    return this.#briefly(Promise.all([...this.live.roots].map((threadId) => this.#endCommandsUnder(threadId))))
  }

  async #briefly(cleaning: Promise<unknown>): Promise<void> {
    let cancel = (): void => {}
    const overdue = new Promise<void>((resolve) => (cancel = this.#rollcall.clock.after(CLEAN_UP_MS, resolve)))
    await this.live.intake.untilPaused(Promise.race([cleaning, overdue]))
    cancel()
  }

  /** Gives the loaded threads of the tree. */
  async #endCommandsUnder(rootId: string): Promise<ReadonlyArray<string>> {
    const threadIds = [rootId, ...(await loadedUnder(this.#asker, rootId).catch(() => []))]
    const clean = async (threadId: string): Promise<void> => {
      const isAccepted = (await endCommands(this.#asker.request, threadId)) !== undefined
      // This client leaves before Codex tells of their ends.
      const ends = isAccepted ? commandsLost(this.#asker, threadId, CLEANED) : []
      if (ends.length > 0) this.live.connection.signal(ends)
    }
    await this.#briefly(mapFew(threadIds, clean))
    return threadIds
  }

  #control(method: string, params: Fields): Promise<unknown> {
    const settings = method === "thread/resume" ? this.#settings.get(String(params.threadId)) : undefined
    const mayBeForeign = method === "thread/read" && this.#ownership?.isOurs(String(params.threadId)) === false
    return mayBeForeign ? this.#requestAside(method, params) : this.live.rpc.request(method, { ...settings, ...params })
  }

  #request(method: string, params: Fields, rootId?: string): Promise<unknown> {
    if (OPENS_A_ROOT.has(method)) return this.#requestRoot(method, params, rootId)
    // A review may run in a thread of its own.
    const onResult = (result: unknown): void => {
      const [review, reviewed] = [textOf(fieldsOf(result).reviewThreadId), textOf(fieldsOf(params).threadId)]
      if (review && reviewed && review !== reviewed) noteHelper(this.#asker, review, reviewed)
    }
    return this.live.whenReady(method, () => this.live.rpc.request(method, params, { onResult }))
  }

  #requestRoot(method: string, params: Fields, rootId: string | undefined): Promise<unknown> {
    // Before the response is pushed, which would name the root by Codex's id.
    const adopt = (result: unknown): void => {
      const { id, parentThreadId } = threadIn(result)
      if (typeof id !== "string" || parentThreadId) return
      const { history, path, ...settings } = params
      this.live.adopt(id, rootId)
      this.#settings.set(id, settings)
    }
    this.#rootsOpening++
    return this.live
      .whenReady(method, () => this.live.rpc.request(method, params, { onResult: adopt }))
      .finally(() => this.#rootsOpening--)
  }

  async #open(method: string, own: Fields, { cwd, model, rootId, params }: CodexThreadOptions): Promise<AgentThread> {
    const { id: threadId } = threadIn(await this.#request(method, { cwd, model, ...params, ...own }, rootId))
    if (typeof threadId !== "string" || !this.#settings.has(threadId)) {
      throw new RequestRejected(
        "codex",
        method,
        "its answer shows no root thread. A child is reached through its root.",
      )
    }
    let beginning: Promise<unknown> | undefined
    return this.live.thread({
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
    })
  }

  async #beginTurn(threadId: string, text: string, setQueued: (isQueued: boolean) => void): Promise<void> {
    // The end of an earlier turn, found while catching up, is not this one's.
    setQueued(true)
    const failing = this.#failingTurns.untilOver(threadId)
    if (failing !== undefined) await failing
    await this.live.whenReady("turn/start", async () => setQueued(false))
    const turnId = () => this.live.connection.turn(threadId)?.id
    const before = turnId()
    try {
      await this.#request("turn/start", { threadId, input: [{ type: "text", text }] })
    } catch (error) {
      if (!(error instanceof ConnectionClosed)) throw error
      // Only the answer may have been lost. Catching up shows whether the turn began.
      await this.live.whenReady("turn/start", async () => {})
      if (turnId() === before) throw error
    }
  }

  #release(rootId: string): Promise<void> {
    this.#settings.delete(rootId)
    this.#endInputUnder(rootId)
    const left = this.#unsubscribe(rootId).finally(() => this.#leaving.delete(rootId))
    this.#leaving.set(rootId, left)
    return this.live.intake.untilPaused(left)
  }

  /** Codex unloads a thread some time after its last subscriber has left. */
  async #unsubscribe(rootId: string): Promise<void> {
    const { request } = this.#asker
    const threadIds = await this.#endCommandsUnder(rootId)
    await Promise.allSettled(threadIds.map((threadId) => request("thread/unsubscribe", { threadId })))
  }
}
