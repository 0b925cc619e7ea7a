import type { ComponentChildren, RefObject } from "preact"
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks"
import type { FeedClient } from "../../client/api.ts"
import type { Sort } from "../order.ts"
import type { OutlineRoot } from "../outline.ts"
import type { Row } from "../rows.ts"
import type { Scale } from "../scale.ts"
import type { View } from "../view.ts"
import { Columns } from "./columns.tsx"
import { Flags } from "./flags.tsx"
import { Axis, Bars, type LaneProps } from "./lane.tsx"
import { ChildLabel, Figures, Lineage, RootLabel } from "./row.tsx"
import { useViewport } from "./viewport.ts"

/** Rows drawn beyond each edge. */
const MARGIN = 4
const WIDTH_PER_TICK = 62

let selections = 0

interface TreeViewProps {
  readonly scroller: RefObject<HTMLDivElement | null>
  readonly rows: ReadonlyArray<Row>
  readonly view: View
  readonly now: number | null
  readonly isLive: boolean
  readonly isCovered: boolean
  readonly runs: FeedClient["runs"]
  readonly scaleFor: (root: OutlineRoot) => Scale
  readonly rootTags: ReadonlyMap<OutlineRoot, string>
  readonly onSelect: (key: string) => void
  readonly onToggle: (key: string) => void
  readonly onSort: (sort: Sort | null) => void
  /** A row was clicked, which asks for its details where they are not always in sight. */
  readonly onOpen: () => void
  readonly onEnter: () => void
  /** What to say below the rows. */
  readonly children: ComponentChildren
}

/** Only the rows in sight exist, so the focus stays on the tree itself, which names the selected row. */
export function TreeView(props: TreeViewProps) {
  const { scroller, rows, now, runs, scaleFor, onSelect, onToggle, onOpen, onEnter } = props
  const { selectedKey, sort, isRanking } = props.view
  const viewport = useViewport(scroller, rows, { isAnchored: sort === null, isRanking })
  const { first, count, width, heights, isStacked, topOf } = viewport
  const selected = useMemo(() => rows.findIndex(({ entry }) => entry.key === selectedKey), [rows, selectedKey])
  // A screen reader speaks when this id changes, so it changes with the selection alone.
  const selectedId = useMemo(() => `selected-${++selections}`, [selectedKey])

  const laneHeading = useRef<HTMLSpanElement>(null)
  const [tickCount, setTickCount] = useState(2)
  useLayoutEffect(() => {
    setTickCount(Math.max(1, Math.floor((laneHeading.current?.clientWidth ?? 0) / WIDTH_PER_TICK)))
  }, [width, isStacked])

  const reveal = (index: number) => viewport.reveal(index, !isRanking && Boolean(rows[index]?.entry.subagent))

  // A new order is read from its top, and so is a new search in a sorted list, which has no anchor.
  useLayoutEffect(() => {
    scroller.current?.scrollTo(0, 0)
    viewport.measure()
  }, [sort, isRanking, sort && props.view.filter])

  // The URL may name a row that is far down, or that comes later.
  useLayoutEffect(() => {
    if (selected >= 0) reveal(selected)
  }, [count, isStacked, selectedKey, selected >= 0])

  const moveTo = (wanted: number) => {
    const index = Math.max(0, Math.min(wanted, rows.length - 1))
    const row = rows[index]
    if (row) onSelect(row.entry.key)
    reveal(index)
  }

  const onKeyDown = (event: KeyboardEvent) => {
    const { entry, isExpanded = null } = rows[selected] ?? {}
    const toggle = () => entry && isExpanded !== null && onToggle(entry.key)
    const toParent = () => !isRanking && entry?.parent && moveTo(rows.findIndex((row) => row.entry === entry.parent))
    const action = new Map<string, () => unknown>([
      ["ArrowDown", () => moveTo(selected + 1)],
      ["ArrowUp", () => moveTo(selected - 1)],
      ["PageDown", () => moveTo(selected + Math.max(1, count - 2))],
      ["PageUp", () => moveTo(selected - Math.max(1, count - 2))],
      ["Home", () => moveTo(0)],
      ["End", () => moveTo(rows.length - 1)],
      ["ArrowRight", () => (isExpanded ? moveTo(selected + 1) : toggle())],
      ["ArrowLeft", () => (isExpanded ? toggle() : toParent())],
      [" ", toggle],
      ["Enter", onEnter],
    ]).get(event.key)
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return
    event.preventDefault()
    action()
  }

  const lanes = new Map<OutlineRoot, LaneProps>()
  const laneOf = (root: OutlineRoot) => {
    const scale = scaleFor(root)
    const lane = lanes.get(root) ?? { scale, ticks: scale.ticks(tickCount) }
    lanes.set(root, lane)
    return lane
  }

  const cellsOf = (row: Row) => {
    const { entry } = row
    const { root, subagent } = entry
    const own = subagent ? runs(subagent.id) : []
    const flags = <Flags row={row} runs={own} heardUntil={props.isLive ? now : null} />
    if (subagent === null) {
      return (
        <>
          <RootLabel row={row}>{flags}</RootLabel>
          <Figures entry={entry} now={now} />
          <Axis {...laneOf(root)} />
        </>
      )
    }
    return (
      <>
        <ChildLabel row={row} subagent={subagent} rank={isRanking ? row.position : null}>
          {flags}
        </ChildLabel>
        <Figures entry={entry} now={now} />
        {isRanking ? (
          <Lineage entry={entry} rootTag={props.rootTags.get(root)} />
        ) : (
          <Bars runs={own} isHostGone={root.goneAt !== null} {...laneOf(root)} />
        )}
      </>
    )
  }

  const indexes = new Set(Array.from({ length: count + 2 * MARGIN }, (_, index) => first - MARGIN + index))
  const drawRow = (index: number) => {
    const row = rows[index]
    if (!row) return null
    const { key, subagent, level } = row.entry
    return (
      <div
        key={key}
        id={index === selected ? selectedId : undefined}
        class={`row ${subagent ? (row.match ? "child" : "child context") : "root"}`}
        style={{ top: `${topOf(index)}px` }}
        role="treeitem"
        aria-level={isRanking ? 1 : level}
        aria-posinset={row.position}
        aria-setsize={row.siblings.count}
        aria-expanded={row.isExpanded ?? undefined}
        aria-selected={index === selected}
        onClick={({ target }) => {
          onSelect(key)
          if (target instanceof Element && target.matches(".twisty")) onToggle(key)
          else onOpen()
        }}
      >
        {cellsOf(row)}
      </div>
    )
  }

  const uncovered = viewport.isScrolled && !isRanking ? rows[viewport.firstUncovered]?.entry : undefined
  const pinnedRoot = uncovered?.subagent ? uncovered.root : undefined
  const pinned = useMemo(() => pinnedRoot && rows.find(({ entry }) => entry.root === pinnedRoot), [rows, pinnedRoot])
  return (
    <div
      class={`timeline${isStacked ? " stacked" : ""}${isRanking ? " ranking" : ""}`}
      style={{ "--row": `${heights.child}px`, "--root-row": `${heights.root}px` }}
      inert={props.isCovered}
    >
      <Columns sort={sort} isRanking={isRanking} width={width} lane={laneHeading} onSort={props.onSort} />
      <div
        ref={scroller}
        class="tree"
        role="tree"
        aria-label="Subagents"
        aria-activedescendant={selected < 0 ? undefined : selectedId}
        tabIndex={0}
        onScroll={viewport.measure}
        onKeyDown={onKeyDown}
        onFocus={({ currentTarget }) => selected < 0 && currentTarget.matches(":focus-visible") && moveTo(0)}
      >
        <div role="none" style={{ height: `${topOf(rows.length)}px` }}>
          {[...indexes.add(selected)].sort((a, b) => a - b).flatMap((index) => drawRow(index) ?? [])}
        </div>
      </div>
      {props.children}
      {pinned && (
        <div
          class="row root pinned"
          style={{ width: `${width}px` }}
          aria-hidden="true"
          onClick={() => {
            moveTo(rows.indexOf(pinned))
            scroller.current?.focus()
          }}
        >
          {cellsOf({ ...pinned, isExpanded: null })}
        </div>
      )}
    </div>
  )
}
