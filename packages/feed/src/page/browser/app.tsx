import { isOpen } from "@agent-rollcall/core"
import { useMemo, useRef, useState } from "preact/hooks"
import type { FeedStatus, PanelClient } from "../../client/api.ts"
import { type OutlineFilter, outlineOf, type OutlineRoot, rowsOf, totalsOf } from "../outline.ts"
import { type Scale, scaleOf } from "../scale.ts"
import { Details } from "./details.tsx"
import { FilterBar, Header, Legend } from "./header.tsx"
import { useFeed, useNow } from "./hooks.ts"
import { toggled } from "./parts.tsx"
import { useStops } from "./stop.tsx"
import { TreeView } from "./tree.tsx"

const NO_FILTER: OutlineFilter = { text: "", statuses: new Set() }

const EMPTY = {
  connecting: "Connecting…",
  live: "No subagents yet. They appear here as they start.",
  reconnecting: "Nothing to show until the server answers.",
  refused: "Nothing to show until the server admits this page.",
  closed: "No subagents were recorded.",
} satisfies Record<FeedStatus, string>

export function App({
  client,
  mayLackSome,
}: {
  client: PanelClient
  mayLackSome: boolean
  notes: ReadonlyArray<string>
}) {
  const state = useFeed(client)
  const { status, subagents } = state
  const [filter, setFilter] = useState(NO_FILTER)
  const [collapsed, setCollapsed] = useState<ReadonlySet<string>>(new Set())
  const [selectedKey, select] = useState<string | null>(null)
  const stops = useStops(client)
  const tree = useRef<HTMLDivElement>(null)
  const aside = useRef<HTMLElement>(null)

  const entries = useMemo(() => outlineOf(subagents), [subagents])
  const totals = useMemo(
    () => ({ ...totalsOf(subagents), ...(mayLackSome && { complete: false }) }),
    [subagents, mayLackSome],
  )
  const { rows, matchCount } = useMemo(() => rowsOf(entries, filter, collapsed), [entries, filter, collapsed])
  const selected = useMemo(() => entries.find(({ key }) => key === selectedKey), [entries, selectedKey])

  const now = useNow(status === "live" && [...totals.statuses.keys()].some(isOpen), subagents.length > 1000)
  // Only the roots in sight get a scale.
  const scales = useMemo(() => new Map<OutlineRoot, Scale>(), [entries, now])
  const scaleFor = (root: OutlineRoot) => {
    const scale =
      scales.get(root) ??
      scaleOf(
        root.subagents.flatMap(({ id }) => client.runs(id)),
        now,
      )
    scales.set(root, scale)
    return scale
  }

  const changeFilter = (next: OutlineFilter) => {
    setFilter(next)
    // No match may hide in a folded row.
    setCollapsed(new Set())
  }

  return (
    <>
      <Header status={status} totals={totals} mayLackSome={mayLackSome} />
      <FilterBar
        filter={filter}
        totals={totals}
        matchCount={matchCount}
        onChange={changeFilter}
        onLeave={() => tree.current?.focus()}
      />
      <main>
        {subagents.length === 0 ? (
          <p class="empty">{mayLackSome ? "No subagent could be read." : EMPTY[status]}</p>
        ) : (
          <TreeView
            scroller={tree}
            rows={rows}
            selectedKey={selectedKey}
            runs={client.runs}
            scaleFor={scaleFor}
            onSelect={select}
            onToggle={(key) => setCollapsed(toggled(collapsed, key))}
            onEnter={() => aside.current?.focus()}
            onClear={() => changeFilter(NO_FILTER)}
          />
        )}
        {subagents.length > 0 && (
          <section
            key={selected?.key ?? "none"}
            ref={aside}
            class={selected ? "details" : "details empty"}
            aria-label="Details"
            tabIndex={selected ? 0 : undefined}
            onKeyDown={({ key }) => key === "Escape" && tree.current?.focus()}
          >
            {selected ? (
              <Details {...{ client, state, entries, stops }} entry={selected} scale={scaleFor(selected.root)} />
            ) : (
              <p>Select a subagent to see what it did, and why it ended.</p>
            )}
          </section>
        )}
      </main>
      <Legend />
    </>
  )
}
