import type { StopResult } from "@agent-rollcall/core"
import { useEffect, useState } from "preact/hooks"
import type { ChildItems, FeedClient, FeedState } from "../../client/api.ts"

/** A redraw goes over every child, so a large tree is redrawn less often, which leaves the time between to the user. */
const redrawMs = (children: number) => Math.min(1000, 100 + children / 25)
const ITEMS_REFRESH_MS = 1000
/** A held arrow key asks for nothing about the rows that it passes. */
const ITEMS_DELAY_MS = 60

const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error))

export function useFeed(client: FeedClient): FeedState {
  const [state, setState] = useState(client.getState)
  useEffect(() => {
    let timer: number | undefined
    let isStale = false
    const redraw = () => {
      const next = client.getState()
      setState(next)
      isStale = false
      // The first children are not kept waiting.
      if (next.subagents.length === 0) return
      timer = window.setTimeout(() => {
        timer = undefined
        if (isStale) redraw()
      }, redrawMs(next.subagents.length))
    }
    const unsubscribe = client.subscribe(() => (timer === undefined ? redraw() : (isStale = true)))
    redraw()
    return () => {
      unsubscribe()
      clearTimeout(timer)
    }
  }, [client])
  return state
}

/** The time, which moves only while `isMoving`. Null until it first does. */
export function useNow(isMoving: boolean, isLarge: boolean): number | null {
  const [now, setNow] = useState<number | null>(null)
  useEffect(() => {
    if (!isMoving) return
    setNow(Date.now())
    const period = matchMedia("(prefers-reduced-motion: reduce)").matches ? 2000 : isLarge ? 1000 : 250
    const timer = setInterval(() => setNow(Date.now()), period)
    return () => clearInterval(timer)
  }, [isMoving, isLarge])
  return now
}

/** What a child said and did. It is read again while the child works, and when `version` changes. */
export function useItems(client: FeedClient, id: string, isWorking: boolean, version: unknown) {
  const [state, setState] = useState<{ readonly kept?: ChildItems; readonly error?: string }>({})
  useEffect(() => {
    let isWanted = true
    const read = async () => {
      const next = await client.items(id).then(
        (kept) => ({ kept }),
        (error) => ({ error: messageOf(error) }),
      )
      if (!isWanted) return
      setState(({ kept }) => ({ kept, ...next }))
      if (isWorking) timer = setTimeout(read, ITEMS_REFRESH_MS)
    }
    let timer = setTimeout(read, ITEMS_DELAY_MS)
    return () => {
      isWanted = false
      clearTimeout(timer)
    }
  }, [client, id, isWorking, version])
  return state
}

export type StopState = "asking" | StopResult | { readonly error: string }

/** The latest Stop of each id, which outlasts the selection. */
export function useStops(client: FeedClient) {
  const [stops, setStops] = useState<ReadonlyMap<string, StopState>>(new Map())
  const stop = async (id: string) => {
    const note = (state: StopState) => setStops((before) => new Map(before).set(id, state))
    note("asking")
    note(await client.stop(id).catch((error) => ({ error: messageOf(error) })))
  }
  return [stops, stop] as const
}
