import type { RefObject } from "preact"
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks"
import type { Row } from "../rows.ts"

/** Under this width, a row's figures get a line of their own. */
const STACKED_WIDTH = 720
const HEIGHTS = {
  wide: { root: 48, child: 30 },
  stacked: { root: 68, child: 48 },
  stackedRanking: { root: 68, child: 64 },
}

/** The last row that begins at or above `y`. */
function rowAt(tops: Float64Array, y: number): number {
  let [low, high] = [0, tops.length - 1]
  while (high - low > 1) {
    const middle = (low + high) >> 1
    if ((tops[middle] ?? 0) <= y) low = middle
    else high = middle
  }
  return low
}

/**
 * Which rows a scrolling element shows, and where. While `isAnchored`, rows that come or go above them do not move them.
 * A sorted list is not anchored, since it would follow its top row wherever that goes.
 */
export function useViewport(
  scroller: RefObject<HTMLElement | null>,
  rows: ReadonlyArray<Row>,
  { isAnchored, isRanking }: { isAnchored: boolean; isRanking: boolean },
) {
  const [{ top, height, width, isStacked }, setBox] = useState({ top: 0, height: 0, width: 0, isStacked: false })
  const measure = () => {
    if (!scroller.current) return
    // The outer width decides, so that a scroll bar that comes with taller rows cannot undo them.
    const { scrollTop, clientHeight, clientWidth, offsetWidth } = scroller.current
    setBox({ top: scrollTop, height: clientHeight, width: clientWidth, isStacked: offsetWidth < STACKED_WIDTH })
  }

  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure)
    if (scroller.current) observer.observe(scroller.current)
    measure()
    return () => observer.disconnect()
  }, [])

  const heights = HEIGHTS[isStacked ? (isRanking ? "stackedRanking" : "stacked") : "wide"]
  const tops = useMemo(() => {
    const all = new Float64Array(rows.length + 1)
    let sum = 0
    rows.forEach(({ entry }, index) => (all[index + 1] = sum += entry.subagent ? heights.child : heights.root))
    return all
  }, [rows, heights])
  const topOf = (index: number) => tops[index] ?? 0

  const drawn = useRef({ rows, tops })
  useLayoutEffect(() => {
    const before = drawn.current
    drawn.current = { rows, tops }
    if (!scroller.current || top === 0 || !isAnchored) return
    const was = rowAt(before.tops, top)
    const key = before.rows[was]?.entry.key
    const now = rows[was]?.entry.key === key ? was : rows.findIndex(({ entry }) => entry.key === key)
    const shift = topOf(now) - (before.tops[was] ?? 0)
    if (now >= 0 && shift === 0) return
    scroller.current.scrollTop = now < 0 ? 0 : top + shift
    measure()
  }, [tops])

  /** Scrolls a row into sight. `isUnderHeading` leaves room for the heading that is pinned over the top row. */
  const reveal = (index: number, isUnderHeading: boolean) => {
    const element = scroller.current
    if (!element) return
    const least = topOf(index + 1) - element.clientHeight
    const most = topOf(index) - (isUnderHeading ? heights.root : 0)
    element.scrollTop = Math.min(Math.max(element.scrollTop, least), most)
    measure()
  }

  return {
    first: rowAt(tops, top),
    /** The first row that a pinned heading does not wholly cover. */
    firstUncovered: rowAt(tops, top + heights.root),
    count: Math.ceil(height / heights.child),
    isScrolled: top > 0,
    isStacked,
    heights,
    width,
    topOf,
    measure,
    reveal,
  }
}
