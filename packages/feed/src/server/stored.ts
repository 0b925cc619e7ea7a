// Keeps a feed in step with a store.

import { messageOf } from "@agent-rollcall/core/adapter"
import { setTimeout as sleep } from "node:timers/promises"
import { type Run, runsAfter } from "../runs.ts"
import { type LiveSource, SourceFailed, type StoredSource } from "./api.ts"
import type { Hub } from "./hub.ts"

const RETRY_MS = 1000
/** The search for pruned roots reads every record, so it rests this many times as long as it took. */
const REST_FACTOR = 20

async function load(store: StoredSource, hub: Hub, signal: AbortSignal): Promise<void> {
  const view = await store.view()
  const runs = new Map<string, ReadonlyArray<Run>>()
  for await (const event of store.log({ signal })) {
    if (event.seq > view.seq) break
    runs.set(event.subagent.id, runsAfter(runs.get(event.subagent.id) ?? [], event))
  }
  signal.throwIfAborted()
  hub.reset(view, runs)
}

async function follow(store: StoredSource, hub: Hub, signal: AbortSignal): Promise<never> {
  for await (const event of store.follow({ after: hub.history.seq, signal })) {
    signal.throwIfAborted()
    hub.apply(event)
  }
  throw new Error("It was closed.")
}

/** Among all roots, or `only` one. False if a root was deleted and has come back, which takes a new load. */
async function forgetGone(store: StoredSource, hub: Hub, signal: AbortSignal, only?: string): Promise<boolean> {
  const childrenOf = (rootId: string) =>
    [...(hub.history.roots.get(rootId) ?? [])].flatMap((id) => hub.history.child(id) ?? [])
  const known = only === undefined ? hub.history.children() : childrenOf(only)
  const stored = new Map((await store.view(only)).subagents.map(({ id, rootId }) => [id, rootId]))
  signal.throwIfAborted()
  const gone = known.filter(({ subagent }) => stored.get(subagent.id) !== subagent.rootId)
  const wasGone = new Set(gone)
  for (const rootId of new Set(gone.map(({ subagent }) => subagent.rootId))) {
    if (!childrenOf(rootId).every((child) => wasGone.has(child))) return false
    hub.forget(rootId)
  }
  return true
}

/** A store's log does not tell of what is pruned or deleted. Returns when a new load is needed. */
async function searchForGone(store: StoredSource, hub: Hub, everyMs: number, signal: AbortSignal): Promise<void> {
  for (let tookMs = 0; ;) {
    await sleep(Math.max(everyMs, tookMs * REST_FACTOR), undefined, { signal })
    const start = performance.now()
    if (!(await forgetGone(store, hub, signal))) return
    tookMs = Math.min(performance.now() - start, everyMs)
  }
}

/** A root that leaves this host's memory may have been deleted, which should show at once. Returns as the search does. */
const checkForgotten = (store: StoredSource, hub: Hub, memory: LiveSource | undefined, signal: AbortSignal) =>
  new Promise<void>((loadAgain, fail) => {
    let checks = Promise.resolve()
    async function check(rootId: string): Promise<void> {
      if (signal.aborted || !hub.history.roots.has(rootId)) return
      if (!(await forgetGone(store, hub, signal, rootId))) loadAgain()
    }
    const onForgotten = (rootId: string) => void (checks = checks.then(() => check(rootId)).catch(fail))
    const unsubscribe = memory?.subscribe(() => {}, { onForgotten })
    signal.addEventListener("abort", () => unsubscribe?.(), { once: true })
  })

interface Options {
  /** The Rollcall whose store it is, if there is one. */
  readonly memory: LiveSource | undefined
  readonly pruneCheckMs: number
  readonly signal: AbortSignal
  readonly report: (error: unknown) => void
}

/** Goes on until `signal` aborts. Resolves after the first attempt to load, to its error if it failed. */
export const followStore = (store: StoredSource, hub: Hub, options: Options) =>
  new Promise<SourceFailed | void>((tried) => void keepFollowing(store, hub, options, tried).then(tried))

async function keepFollowing(
  store: StoredSource,
  hub: Hub,
  { memory, pruneCheckMs, signal, report }: Options,
  tried: (error?: SourceFailed) => void,
): Promise<void> {
  while (!signal.aborted) {
    const attempt = new AbortController()
    const abort = () => attempt.abort()
    signal.addEventListener("abort", abort)
    try {
      await load(store, hub, attempt.signal)
      tried()
      await Promise.race([
        follow(store, hub, attempt.signal),
        searchForGone(store, hub, pruneCheckMs, attempt.signal),
        checkForgotten(store, hub, memory, attempt.signal),
      ])
    } catch (cause) {
      abort()
      if (signal.aborted) return
      const error = new SourceFailed(`The feed cannot read its store. ${messageOf(cause)}`, { cause })
      hub.suspend()
      tried(error)
      report(error)
      await sleep(RETRY_MS, undefined, { signal, ref: false }).catch(() => {})
    } finally {
      abort()
      signal.removeEventListener("abort", abort)
    }
  }
}
