import type { RefObject } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import type { OutlineRow } from "../outline.ts"

/** As `--row` in the style. */
export const ROW_HEIGHT = 30

/** Which rows a scrolling element shows. Rows that come or go above them do not move them. */
export function useViewport(scroller: RefObject<HTMLElement | null>, rows: ReadonlyArray<OutlineRow>) {
  const [{ top, height, width }, setBox] = useState({ top: 0, height: 0, width: 0 })
  const measure = () => {
    const element = scroller.current
    if (element) setBox({ top: element.scrollTop, height: element.clientHeight, width: element.clientWidth })
  }

  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure)
    if (scroller.current) observer.observe(scroller.current)
    measure()
    return () => observer.disconnect()
  }, [])

  const drawn = useRef(rows)
  useLayoutEffect(() => {
    const before = drawn.current
    drawn.current = rows
    if (!scroller.current || top === 0) return
    const was = Math.floor(top / ROW_HEIGHT)
    const key = before[was]?.entry.key
    if (rows[was]?.entry.key === key) return
    const now = rows.findIndex(({ entry }) => entry.key === key)
    scroller.current.scrollTop = now < 0 ? 0 : top + (now - was) * ROW_HEIGHT
    measure()
  }, [rows])

  /** Scrolls a row into sight, below the heading that is pinned over the top one. */
  const reveal = (index: number) => {
    const element = scroller.current
    if (!element) return
    const least = (index + 1) * ROW_HEIGHT - element.clientHeight
    element.scrollTop = Math.min(Math.max(element.scrollTop, least), (index - 1) * ROW_HEIGHT)
    measure()
  }

  const first = Math.floor(top / ROW_HEIGHT)
  return { first, count: Math.ceil(height / ROW_HEIGHT), isScrolled: top > 0, width, measure, reveal }
}
