// Keeps a feed in step with a store.

import { messageOf } from "@agent-rollcall/core/adapter"
import { setTimeout as sleep } from "node:timers/promises"
import { type Run, runsAfter } from "../runs.ts"
import { SourceFailed, type StoredSource } from "./api.ts"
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

/** A store tells nobody of pruning. Returns if a root was pruned and has come back, which takes a new load. */
async function forgetPruned(store: StoredSource, hub: Hub, everyMs: number, signal: AbortSignal): Promise<void> {
  for (let tookMs = 0; ;) {
    await sleep(Math.max(everyMs, tookMs * REST_FACTOR), undefined, { signal })
    const start = performance.now()
    const known = hub.history.children()
    const stored = new Map((await store.view()).subagents.map(({ id, rootId }) => [id, rootId]))
    signal.throwIfAborted()
    const gone = known.filter(({ subagent }) => stored.get(subagent.id) !== subagent.rootId)
    const unchanged = new Set(gone.filter((child) => hub.history.child(child.subagent.id) === child))
    for (const rootId of new Set(gone.map(({ subagent }) => subagent.rootId))) {
      const children = [...(hub.history.roots.get(rootId) ?? [])].map((id) => hub.history.child(id))
      if (!children.every((child) => child !== undefined && unchanged.has(child))) return
      hub.forget(rootId)
    }
    tookMs = Math.min(performance.now() - start, everyMs)
  }
}

interface Options {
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
  { pruneCheckMs, signal, report }: Options,
  tried: (error?: SourceFailed) => void,
): Promise<void> {
  while (!signal.aborted) {
    const attempt = new AbortController()
    const abort = () => attempt.abort()
    signal.addEventListener("abort", abort)
    try {
      await load(store, hub, attempt.signal)
      tried()
      await Promise.race([follow(store, hub, attempt.signal), forgetPruned(store, hub, pruneCheckMs, attempt.signal)])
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
