import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks"
import { fragmentOf, type View, viewOf } from "../view.ts"

/** Browsers refuse a page that changes its URL without pause, as a held arrow key would. The rest waits for a calm. */
const BURST = 20
const CALM_MS = 600

function write(view: View): void {
  const url = new URL(location.href)
  url.hash = fragmentOf(view)
  if (url.href === location.href) return
  try {
    history.replaceState(null, "", url)
  } catch {
    // A file that is shown in a sandboxed frame may not change its URL, and works without.
  }
}

/** The view, kept in the URL. It adds nothing to the browser's history. */
export function useView(): readonly [View, (change: Partial<View>) => void] {
  const [view, setView] = useState(() => viewOf(location.hash))
  const writes = useRef(0)

  useLayoutEffect(() => {
    if (++writes.current <= BURST) write(view)
    const timer = setTimeout(() => {
      if (writes.current > BURST) write(view)
      writes.current = 0
    }, CALM_MS)
    return () => clearTimeout(timer)
  }, [view])

  useEffect(() => {
    const read = () => setView(viewOf(location.hash))
    addEventListener("hashchange", read)
    return () => removeEventListener("hashchange", read)
  }, [])

  return [view, (change) => setView((before) => ({ ...before, ...change }))]
}
