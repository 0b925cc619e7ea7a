import type { RefObject } from "preact"
import { useLayoutEffect, useMemo } from "preact/hooks"
import type { FeedClient } from "../../client/api.ts"
import type { OutlineRoot, OutlineRow } from "../outline.ts"
import type { Scale } from "../scale.ts"
import { ChildCells, type LaneProps, RootCells } from "./row.tsx"
import { ROW_HEIGHT, useViewport } from "./viewport.ts"

/** Rows drawn beyond each edge. */
const MARGIN = 4
const WIDTH_PER_TICK = 170

let selections = 0

interface TreeViewProps {
  readonly scroller: RefObject<HTMLDivElement | null>
  readonly rows: ReadonlyArray<OutlineRow>
  readonly selectedKey: string | null
  readonly runs: FeedClient["runs"]
  readonly scaleFor: (root: OutlineRoot) => Scale
  readonly onSelect: (key: string) => void
  readonly onToggle: (key: string) => void
  readonly onEnter: () => void
  readonly onClear: () => void
}

/** Only the rows in sight exist, so the focus stays on the tree itself, which names the selected row. */
export function TreeView({
  scroller,
  rows,
  selectedKey,
  runs,
  scaleFor,
  onSelect,
  onToggle,
  onEnter,
  onClear,
}: TreeViewProps) {
  const { first, count, isScrolled, width, measure, reveal } = useViewport(scroller, rows)
  const selected = useMemo(() => rows.findIndex(({ entry }) => entry.key === selectedKey), [rows, selectedKey])
  // A screen reader speaks when this id changes, so it changes with the selection alone.
  const selectedId = useMemo(() => `selected-${++selections}`, [selectedKey])
  const tickCount = Math.max(2, Math.floor(width / WIDTH_PER_TICK))

  // In a narrow window, the details take the lower half.
  useLayoutEffect(() => {
    if (selected >= 0) reveal(selected)
  }, [count])

  const moveTo = (wanted: number) => {
    const index = Math.max(0, Math.min(wanted, rows.length - 1))
    const row = rows[index]
    if (row) onSelect(row.entry.key)
    reveal(index)
  }

  const onKeyDown = (event: KeyboardEvent) => {
    const { entry, isExpanded = null } = rows[selected] ?? {}
    const toggle = () => entry && isExpanded !== null && onToggle(entry.key)
    const toParent = () => entry?.parent && moveTo(rows.findIndex((row) => row.entry === entry.parent))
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

  const indexes = new Set(Array.from({ length: count + 2 * MARGIN }, (_, index) => first - MARGIN + index))
  const drawRow = (index: number) => {
    const row = rows[index]
    if (!row) return null
    const { key, root, subagent, level } = row.entry
    const lane = laneOf(root)
    return (
      <div
        key={key}
        id={index === selected ? selectedId : undefined}
        class={`row ${subagent ? (row.isMatch ? "child" : "child context") : "root"}`}
        style={{ top: `${index * ROW_HEIGHT}px` }}
        role="treeitem"
        aria-level={level}
        aria-posinset={row.position}
        aria-setsize={row.siblings.count}
        aria-expanded={row.isExpanded ?? undefined}
        aria-selected={index === selected}
        onClick={({ target }) => {
          onSelect(key)
          if (target instanceof Element && target.matches(".twisty")) onToggle(key)
        }}
      >
        {subagent ? (
          <ChildCells row={row} subagent={subagent} runs={runs(subagent.id)} {...lane} />
        ) : (
          <RootCells root={root} isExpanded={row.isExpanded} {...lane} />
        )}
      </div>
    )
  }

  const pinned = isScrolled && rows[first + 1]?.entry.subagent ? rows[first + 1]?.entry.root : undefined
  return (
    <div class="timeline">
      <div class="row columns" style={{ width: `${width}px` }} aria-hidden="true">
        <span class="label">Subagent</span>
        <span>Status</span>
        <span class="figure">Time</span>
        <span class="figure">Tokens</span>
        <span class="lane">Timeline</span>
      </div>
      <div
        ref={scroller}
        class="tree"
        role="tree"
        aria-label="Subagents"
        aria-activedescendant={selected < 0 ? undefined : selectedId}
        tabIndex={0}
        onScroll={measure}
        onKeyDown={onKeyDown}
        onFocus={({ currentTarget }) => selected < 0 && currentTarget.matches(":focus-visible") && moveTo(0)}
      >
        <div role="none" style={{ height: `${rows.length * ROW_HEIGHT}px` }}>
          {[...indexes.add(selected)].sort((a, b) => a - b).flatMap((index) => drawRow(index) ?? [])}
        </div>
      </div>
      {rows.length === 0 && (
        <div class="empty">
          <p>No subagent matches.</p>
          <button
            onClick={() => {
              scroller.current?.focus()
              onClear()
            }}
          >
            Clear the filters
          </button>
        </div>
      )}
      {pinned && (
        <div
          class="row root pinned"
          style={{ width: `${width}px` }}
          aria-hidden="true"
          onClick={() => {
            moveTo(rows.findIndex(({ entry }) => entry.root === pinned))
            scroller.current?.focus()
          }}
        >
          <RootCells root={pinned} isExpanded={null} {...laneOf(pinned)} />
        </div>
      )}
    </div>
  )
}
