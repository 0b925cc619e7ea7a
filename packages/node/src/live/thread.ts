import {
  type Connection,
  ConnectionClosed,
  isOpen,
  ProviderUnavailable,
  RequestTimeout,
  type Rollcall,
  type Turn,
  UnknownId,
} from "@agent-rollcall/core"
import { messageOf, type Signal } from "@agent-rollcall/core/adapter"
import { leaveThread } from "@agent-rollcall/core/internal"
import type { AgentThread } from "./client.ts"

/** What a provider supplies for one of its roots. */
export interface ThreadDriver {
  readonly threadId: string
  readonly rootId: string | undefined
  /** The folder in which the root works, if the client knows it. */
  readonly cwd?: string | undefined
  /** Resolves once the provider has taken the prompt. While it is queued, a turn that ends is not the prompt's own. */
  readonly beginTurn: (prompt: string, setQueued: (isQueued: boolean) => void) => Promise<unknown>
  readonly interrupt: () => Promise<unknown>
  readonly request: AgentThread["request"]
  /** Called once, after the tree has been stopped. */
  readonly release: () => Promise<unknown>
  /** Throws `ConnectionClosed` if the connection has ended. */
  readonly assertOpen: () => void
  /** Resolves once the connection has ended for good. Give all its threads the same promise. */
  readonly closed: Promise<ConnectionClosed>
}

/** After these, nobody knows whether the provider took the request. */
const isAnswerMissing = (error: unknown): boolean =>
  [RequestTimeout, ConnectionClosed, ProviderUnavailable].some((errorClass) => error instanceof errorClass)

/** Only a refusal is the provider's word. A turn that was not heard of may yet show, and then it runs. */
const endOfUnbegun = (id: string, error: unknown): Signal =>
  isAnswerMissing(error)
    ? { type: "hint", id, source: "lost_sight", status: "unknown", error: messageOf(error) }
    : { type: "report", id, status: "failed", error: messageOf(error) }

type OnClosed = (reason: ConnectionClosed) => void

const watchers = new WeakMap<Promise<ConnectionClosed>, Set<OnClosed>>()

/** A `then` cannot be taken back, so a connection would hold every thread that it ever had. Returns how to let go. */
function watch(closed: Promise<ConnectionClosed>, onClosed: OnClosed): () => void {
  const all = watchers.get(closed) ?? startWatching(closed)
  all.add(onClosed)
  return () => all.delete(onClosed)
}

function startWatching(closed: Promise<ConnectionClosed>): Set<OnClosed> {
  const all = new Set<OnClosed>()
  watchers.set(closed, all)
  void closed.then((reason) => {
    watchers.delete(closed)
    for (const onClosed of all) onClosed(reason)
  })
  return all
}

/** Declares the root, and gives it the behaviour that is the same for every provider. */
export async function createThread(
  rollcall: Rollcall,
  connection: Connection,
  driver: ThreadDriver,
): Promise<AgentThread> {
  const { threadId } = driver
  const declared = connection.declareRoot(threadId, driver.rootId)
  // A store may know this root under an earlier id. If the store has failed, the thread works without it.
  await rollcall.flush().catch(() => {})
  const id = connection.turn(threadId)?.rootId ?? declared
  if (driver.cwd) connection.signal([{ type: "describe", id: threadId, cwd: driver.cwd }])
  let hasPrompted = false
  let closing: Promise<void> | undefined
  let closedBy: ConnectionClosed | undefined
  let onClosed: OnClosed = () => {}
  const closed = new Promise<ConnectionClosed>((resolve) => (onClosed = resolve))
  const stopWatching = watch(driver.closed, onClosed)

  function latestTurn(): Turn {
    const turn = connection.turn(threadId)
    if (turn === undefined) throw new UnknownId(id)
    return turn
  }

  /** For a root that the store has deleted. */
  function beginAnew(): void {
    connection.declareRoot(threadId, id)
    hasPrompted = false
  }

  async function send(prompt: string): Promise<Turn> {
    driver.assertOpen()
    if (closedBy !== undefined) throw closedBy
    if (connection.turn(threadId) === undefined) beginAnew()
    const wasAtRest = !isOpen(latestTurn().status) || latestTurn().status === "pending"
    // It stands in for a title. The first that a thread is told stays.
    if (!hasPrompted) connection.signal([{ type: "describe", id: threadId, prompt }])
    hasPrompted = true
    // At once, so that a `settled` or a Stop that follows cannot slip in before the provider shows the turn.
    if (wasAtRest) connection.signal([{ type: "active", id: threadId }])
    const keyBefore = latestTurn().id
    let isQueued = false
    let stopListening = (): void => {}
    const ended = new Promise<Turn>((resolve) => {
      stopListening = rollcall.onTurn((turn) => {
        if (isQueued && turn.cause === "reported") return
        if (turn.rootId === id && turn.threadId === threadId && !isOpen(turn.status)) resolve(turn)
      })
    })
    try {
      await driver.beginTurn(prompt, (value) => (isQueued = value))
      return await ended
    } catch (error) {
      if (!wasAtRest) throw error
      const hasBegun = connection.turn(threadId)?.id !== keyBefore
      // The turn itself is the answer. A connection that has closed has ended it, and the app is told why.
      if (hasBegun && !isQueued && isAnswerMissing(error) && !(error instanceof ConnectionClosed)) return await ended
      if (!hasBegun) connection.signal([endOfUnbegun(threadId, error)])
      throw error
    } finally {
      stopListening()
    }
  }

  async function close(): Promise<void> {
    // An ambient child may be open in a tree that has settled.
    const hasWork = !rollcall.isSettled(id) || rollcall.list({ rootId: id }).some(({ status }) => isOpen(status))
    // Whatever a Stop could not do, the provider's release or exit does.
    if (hasWork || connection.turn(threadId)?.willWake) await rollcall.stop(id).catch(() => {})
    closedBy = new ConnectionClosed("This thread was closed. Resume it to go on.")
    try {
      await driver.release()
    } finally {
      stopWatching()
      leaveThread(connection, threadId)
      onClosed(closedBy)
    }
  }

  return {
    id,
    threadId,
    send,
    interrupt: async () => void (await driver.interrupt()),
    stop: (options) => rollcall.stop(id, options),
    async settled() {
      latestTurn()
      // A prompt that was sent meanwhile may reopen the root in the moment in which it settles.
      do await rollcall.settled(id)
      while (["running", "waiting"].includes(latestTurn().status) && !rollcall.isSettled(id))
      return latestTurn()
    },
    request: driver.request,
    closed,
    close: () => (closing ??= close()),
  }
}
