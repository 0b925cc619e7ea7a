// Runs a child's instructions on a thread of any provider.

import type { AgentClient, AgentThread, ThreadOptions } from "@agent-rollcall/node"
import { ConnectionClosed, type Rollcall, type Turn } from "@agent-rollcall/core"
import type { Runner, WorkContext } from "./api.ts"
import { RunnerMeter } from "./runner-meter.ts"

/** Any provider's client. Its `closed`, if it has one, tells the runner that it has died. */
export type RunnerClient<Options extends ThreadOptions> = AgentClient<Options> & { readonly closed?: Promise<unknown> }

/** The options of `threadRunner`. */
export interface ThreadRunnerOptions<Options extends ThreadOptions = ThreadOptions> {
  /** Called for the first child, and again after the client has died. It must use the delegation's Rollcall. */
  readonly open: () => Promise<RunnerClient<Options>> | RunnerClient<Options>
  /** Whether the provider says what a thread has cost. */
  readonly reportsUsd: boolean
  /** For each thread. The tier's model comes before the one here. */
  readonly threadOptions?: NoInfer<Options> | ((context: WorkContext) => NoInfer<Options>) | undefined
}

/** A runner that owns its client. */
export interface ThreadRunner extends Runner {
  /** Closes the client, if it was opened. Close the delegation first. */
  readonly close: () => Promise<void>
}

/**
 * Each run is a fresh thread, whose native children are listed under the app's child. Approvals go to the client's
 * `onRequest`, and are declined without one.
 *
 * Claude Code's bill includes its native children. So a child that had some has a null `costUsd`, and the bill is in
 * `rollcall.spending(child.id)`.
 */
export function threadRunner<Options extends ThreadOptions>(options: ThreadRunnerOptions<Options>): ThreadRunner {
  const { open, reportsUsd, threadOptions } = options
  let opening: Promise<RunnerClient<Options>> | undefined
  let isClosed = false

  function connect(): Promise<RunnerClient<Options>> {
    if (isClosed) throw new ConnectionClosed("This runner is closed.")
    if (opening !== undefined) return opening
    opening = (async () => open())()
    const drop = (): void => void (opening = undefined)
    opening.then(({ closed }) => closed?.then(drop, drop), drop)
    return opening
  }

  async function run(instructions: string, context: WorkContext): Promise<string> {
    const { rollcall, signal, tier } = context
    const client = await unlessAborted(connect(), signal)
    const given = typeof threadOptions === "function" ? threadOptions(context) : threadOptions
    const rootId = rollcall.createRootUnder(context.id)
    try {
      // Every provider's own options are optional.
      const thread = await client.start({ ...given, model: tier?.model ?? given?.model, rootId } as Options)
      return await converse(thread, instructions, context, new RunnerMeter(context, reportsUsd))
    } finally {
      forget(rollcall, rootId)
    }
  }

  async function close(): Promise<void> {
    isClosed = true
    const client = await opening?.catch(() => undefined)
    await client?.close()
  }

  return { reportsUsd, run, close }
}

async function converse(
  thread: AgentThread,
  prompt: string,
  context: WorkContext,
  meter: RunnerMeter,
): Promise<string> {
  const { rollcall, signal } = context
  let latest: Turn | undefined
  let isWaiting = false

  function noteWaiting(): void {
    if (isWaiting || latest?.status !== "completed" || signal.aborted || !meter.hasOpenDescendants()) return
    isWaiting = true
    context.waitOnChildren()
  }

  /** A child's end may give the thread another turn. */
  function wake(): void {
    isWaiting = false
    try {
      goAhead(context)
    } catch {
      // It has been cancelled, and the signal says so.
    }
  }

  function onTurn(turn: Turn): void {
    if (turn.rootId !== thread.id) return
    latest = turn
    meter.readTurn(turn)
    if (isWaiting && turn.status === "running") wake()
    noteWaiting()
  }

  async function answer(): Promise<string> {
    // A failed turn does not wait for its children: closing the thread stops them.
    resultOf(await thread.send(prompt))
    const result = resultOf(await thread.settled())
    const lost = meter.descendants().find(({ cause }) => cause === "process_exited" || cause === "connection_lost")
    if (lost !== undefined) throw new ConnectionClosed(lost.error ?? `The connection to ${lost.provider} ended.`)
    return result
  }

  const listeners = [
    rollcall.onTurn(onTurn),
    rollcall.onChange((subagent, formerId) => meter.readSubagent(subagent, formerId) && noteWaiting()),
  ]
  let hasBegun = false
  try {
    goAhead(context)
    hasBegun = true
    return await unlessAborted(answer(), signal)
  } finally {
    // Also a tree that looks settled may hold a child that its provider has yet to announce.
    const stop = () => thread.stop().catch(() => {})
    if (signal.aborted && hasBegun) await stop()
    // A thread may wake while it is being closed, and spend the rest of its budget.
    signal.addEventListener("abort", stop)
    await thread.close().catch(() => {})
    signal.removeEventListener("abort", stop)
    for (const stopListening of listeners) stopListening()
    if (hasBegun) meter.close(latest)
  }
}

/** Throws if the child may make no call. It holds none open, since the provider begins its calls unasked. */
const goAhead = (context: WorkContext): void => context.beginCall().release()

function resultOf({ provider, status, cause, result, error }: Turn): string {
  if (status === "completed") return result ?? ""
  throw new Error(error ?? `The turn of ${provider} ended as ${status} (${cause}).`)
}

function unlessAborted<A>(promise: Promise<A>, signal: AbortSignal): Promise<A> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason)
    if (signal.aborted) abort()
    else signal.addEventListener("abort", abort, { once: true })
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort))
  })
}

/** A root in its grace cannot be forgotten yet. */
function forget(rollcall: Rollcall, rootId: string): void {
  if (rollcall.forget(rootId)) return
  rollcall.settled(rootId).then(
    () => rollcall.forget(rootId),
    () => {},
  )
}
