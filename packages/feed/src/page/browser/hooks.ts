import { useEffect, useState } from "preact/hooks"
import type { PanelClient, PanelState } from "../../client/api.ts"

/** A redraw goes over every child, so a large tree is redrawn less often, which leaves the time between to the user. */
const redrawMs = (children: number) => Math.min(1000, 100 + children / 25)

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error))

export function useFeed(client: PanelClient): PanelState {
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

export function useMedia(query: string): boolean {
  const [matches, setMatches] = useState(() => matchMedia(query).matches)
  useEffect(() => {
    const media = matchMedia(query)
    const read = () => setMatches(media.matches)
    media.addEventListener("change", read)
    return () => media.removeEventListener("change", read)
  }, [query])
  return matches
}
