// The requests that the control half sends, over a `request` function that may be the app's own.

import { isProviderError, RequestRejected } from "@agent-rollcall/core"
import { type ControlContext, type Fields, isRecord, type SendRequest, textOf } from "@agent-rollcall/core/adapter"
import { shapeChecker, WrongShape } from "@agent-rollcall/core/internal/shapes"
import { turnsIn } from "../turns.ts"
import { Thread, type Turn } from "../wire.ts"

export const OVERLOADED = -32001
const PAGE = 100
/** Codex sheds load when it has too many requests open. */
const AT_ONCE = 8

export type Asker = Pick<ControlContext, "request" | "local">

const checkThread = shapeChecker(Thread)

export const threadsIn = (values: ReadonlyArray<unknown>): Array<Thread> =>
  values.map(checkThread).flatMap((thread) => (thread instanceof WrongShape ? [] : [thread]))

/** For a `catch`. What Codex cannot do has a way around it; a lost or overloaded connection has none. */
export function unlessRefused(error: unknown): undefined {
  const isTransport = isProviderError(error) && !(error instanceof RequestRejected)
  if (isTransport || (isRecord(error) && error.code === OVERLOADED)) throw error
  return undefined
}

export async function mapFew<A, B>(values: ReadonlyArray<A>, ask: (value: A) => Promise<B>): Promise<Array<B>> {
  const results: Array<B> = []
  const queue = values.entries()
  const work = async (): Promise<void> => {
    for (const [index, value] of queue) results[index] = await ask(value)
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work))
  return results
}

export async function listAll(
  request: SendRequest,
  method: string,
  params: Fields,
  isEnough: (page: ReadonlyArray<unknown>) => boolean = () => false,
): Promise<Array<unknown>> {
  const entries: Array<unknown> = []
  const followed = new Set<string | undefined>()
  for (let cursor: string | undefined; !followed.has(cursor);) {
    followed.add(cursor)
    const page = await request(method, { limit: PAGE, ...params, ...(cursor && { cursor }) })
    if (!isRecord(page) || !Array.isArray(page.data)) throw notUnderstood(method)
    entries.push(...page.data)
    cursor = isEnough(page.data) ? undefined : textOf(page.nextCursor)
  }
  return entries
}

const notUnderstood = (method: string): Error =>
  new RequestRejected("codex", method, "its answer has the wrong shape. `request` must resolve with the `result`.")

async function askForThread(request: SendRequest, method: string, params: Fields): Promise<Thread> {
  const result = await request(method, params)
  const [thread] = threadsIn([isRecord(result) ? result.thread : undefined])
  if (thread === undefined) throw notUnderstood(method)
  return thread
}

export const fetchThread = (request: SendRequest, threadId: string): Promise<Thread> =>
  askForThread(request, "thread/read", { threadId })

/** With all its turns and their items, in one frame. */
export const fetchWholeThread = (request: SendRequest, threadId: string): Promise<Thread> =>
  askForThread(request, "thread/read", { threadId, includeTurns: true })

/** Subscribes to the thread. If that loads it, Codex sends its usage again. */
export const resumeThread = (request: SendRequest, threadId: string): Promise<Thread> =>
  askForThread(request, "thread/resume", { threadId, excludeTurns: true })

/** The empty id means whichever turn is running. A real one is refused once that turn has ended. */
export const interrupt = (request: SendRequest, threadId: string, turnId = ""): Promise<unknown> =>
  request("turn/interrupt", { threadId, turnId })

/** An interrupt leaves commands running. This is refused without the experimental API, and for a thread not loaded. */
export const endCommands = (request: SendRequest, threadId: string): Promise<unknown> =>
  request("thread/backgroundTerminals/clean", { threadId }).catch(() => {})

/** Oldest first, back to the turn `since`, or all of them. Undefined if Codex keeps none, as for an ephemeral thread. */
export async function fetchTurns(
  { request, local }: Asker,
  threadId: string,
  since: string | "latest" | null,
): Promise<Array<Turn> | undefined> {
  const isSince = (turn: unknown): boolean => since === "latest" || (isRecord(turn) && turn.id === since)
  const params = { threadId, limit: since === "latest" ? 1 : 10 }
  const whole = async () => (await fetchWholeThread(request, threadId)).turns
  local.set(`listing:${threadId}`, "yes")
  const listed = await listAll(request, "thread/turns/list", params, (page) => page.some(isSince))
    .catch(unlessRefused)
    .finally(() => local.delete(`listing:${threadId}`))
  // Old versions have no list of turns.
  const all = listed?.reverse() ?? (await whole().catch(unlessRefused))
  if (all === undefined) return undefined
  const turns = turnsIn(all)
  return turns.slice(Math.max(0, turns.findLastIndex(isSince)))
}
