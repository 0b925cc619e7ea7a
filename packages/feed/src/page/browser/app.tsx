import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks"
import type { FeedStatus, PanelClient, PanelState } from "../../client/api.ts"
import { countsOf, type Filter, matcherOf } from "../filter.ts"
import { firstSortBy, ranking, sortedTree } from "../order.ts"
import { outlineOf, type OutlineRoot } from "../outline.ts"
import { rankedRows, treeRows } from "../rows.ts"
import { type Scale, scaleOf } from "../scale.ts"
import { costOf, isBusy, presentOf, rootTagsOf } from "../standing.ts"
import { useView } from "./address.ts"
import { Details } from "./details.tsx"
import { FilterBar } from "./filters.tsx"
import { Connection, Header, Legend } from "./header.tsx"
import { useFeed, useMedia, useNow } from "./hooks.ts"
import { toggled } from "./parts.tsx"
import { useTranscriptSearch } from "./search.ts"
import { useStops } from "./stop.tsx"
import { TreeView } from "./tree.tsx"

/** As in the style. Such a window has no room for the details beside the tree, so they cover it. */
const NARROW = "(max-width: 900px)"

const NO_FILTER: Filter = { text: "", statuses: new Set() }

const EMPTY = {
  connecting: "Connecting…",
  live: "No subagents yet. They appear here as they start.",
  reconnecting: "Nothing to show until the server answers.",
  refused: "Nothing to show until the server admits this page.",
  closed: "No subagents were recorded.",
} satisfies Record<FeedStatus, string>

interface AppProps {
  readonly client: PanelClient
  /** Some of a saved page's input could not be read. */
  readonly mayLackSome: boolean
  /** What a reader must know of a saved page, such as that it is filtered. */
  readonly notes: ReadonlyArray<string>
  readonly isFiltered: boolean
}

function emptyTextOf(
  { status, hasEnded }: PanelState,
  { mayLackSome, isFiltered }: AppProps,
  hasUnseen: boolean,
): string {
  if (isFiltered) return "No subagent passed this file's filter."
  if (mayLackSome) return "No subagent could be read."
  if (hasUnseen) return "No subagent was seen, but there may be some that this agent does not report."
  return EMPTY[hasEnded ? "closed" : status]
}

export function App(props: AppProps) {
  const { client, mayLackSome, notes } = props
  const state = useFeed(client)
  const { subagents } = state
  const [view, change] = useView()
  const { selectedKey, filter, sort, isRanking } = view
  const [collapsed, setCollapsed] = useState<ReadonlySet<string>>(new Set())
  const stops = useStops(client)
  const tree = useRef<HTMLDivElement>(null)
  const aside = useRef<HTMLElement>(null)

  const entries = useMemo(() => outlineOf(state), [state])
  const roots = useMemo(() => entries.filter(({ parent }) => !parent).map(({ root }) => root), [entries])
  const rootTags = useMemo(() => rootTagsOf(isRanking ? roots : []), [roots, isRanking])
  const counts = useMemo(() => countsOf(entries, client.runs), [entries])
  const hasUnseen = roots.some(({ record }) => record?.mayHaveUnseenChildren)
  const isLive = state.status === "live" && !state.hasEnded
  const now = useNow(isLive && roots.some(isBusy), subagents.length > 1000)

  const ordered = useMemo(
    () => (isRanking ? ranking : sortedTree)(entries, sort, now),
    [entries, isRanking, sort, sort?.column === "time" && now],
  )
  const transcripts = useTranscriptSearch(client, state, filter.text)
  const { rows, matchCount } = useMemo(() => {
    const matcher = matcherOf(filter, client.runs, transcripts.result)
    return isRanking ? rankedRows(ordered, matcher) : treeRows(ordered, matcher, collapsed)
  }, [ordered, filter, transcripts.result, collapsed])
  const selected = useMemo(() => entries.find(({ key }) => key === selectedKey), [entries, selectedKey])

  // Only the roots in sight get a scale.
  const scales = useMemo(() => new Map<OutlineRoot, Scale>(), [entries, now])
  const scaleFor = (root: OutlineRoot) => {
    const scale =
      scales.get(root) ??
      scaleOf(
        root.subagents.flatMap(({ id }) => client.runs(id)),
        presentOf(root, now),
      )
    scales.set(root, scale)
    return scale
  }

  const isNarrow = useMedia(NARROW)
  const [isOpened, setOpened] = useState(selectedKey !== null)
  const isCovered = isNarrow && isOpened && selected !== undefined
  const wasCovered = useRef(false)
  useLayoutEffect(() => {
    if (isCovered !== wasCovered.current) (isCovered ? aside : tree).current?.focus()
    wasCovered.current = isCovered
  }, [isCovered])
  const closeDetails = () => {
    setOpened(false)
    tree.current?.focus()
  }

  const changeFilter = (next: Filter) => {
    change({ filter: next })
    // No match may hide in a folded row.
    setCollapsed(new Set())
  }
  const spendColumn = () => (entries.some((entry) => entry.subagent && costOf(entry)) ? "cost" : "tokens")

  return (
    <>
      <div inert={isCovered}>
        <Header {...{ state, roots, mayLackSome, hasUnseen, notes }} />
        <FilterBar
          {...{ filter, isRanking, counts, matchCount }}
          total={subagents.length}
          searchNote={transcripts.note}
          onChange={changeFilter}
          onRank={(wanted) => change({ isRanking: wanted, sort: sort ?? (wanted ? firstSortBy(spendColumn()) : null) })}
          onLeave={() => tree.current?.focus()}
        />
      </div>
      <main>
        {entries.length === 0 ? (
          <p class="empty">{emptyTextOf(state, props, hasUnseen)}</p>
        ) : (
          <TreeView
            {...{ rows, view, now, isLive, isCovered, scaleFor, rootTags }}
            scroller={tree}
            runs={client.runs}
            onSelect={(key) => change({ selectedKey: key })}
            onToggle={(key) => setCollapsed(toggled(collapsed, key))}
            onSort={(next) => change({ sort: next })}
            onOpen={() => setOpened(true)}
            onEnter={() => {
              setOpened(selected !== undefined)
              aside.current?.focus()
            }}
          >
            {rows.length === 0 && matchCount !== null ? (
              <div class="empty">
                <p>{transcripts.isPending ? "No match so far." : "No subagent matches."}</p>
                <button
                  onClick={() => {
                    tree.current?.focus()
                    changeFilter(NO_FILTER)
                  }}
                >
                  Clear the filters
                </button>
              </div>
            ) : (
              subagents.length === 0 && <p class="none">{emptyTextOf(state, props, hasUnseen)}</p>
            )}
          </TreeView>
        )}
        {entries.length > 0 && (
          <section
            key={selected?.key ?? "none"}
            ref={aside}
            class={`details${selected ? "" : " empty"}${isCovered ? " covering" : ""}`}
            aria-label="Details"
            tabIndex={selected ? 0 : undefined}
            onKeyDown={({ key, defaultPrevented }) => key === "Escape" && !defaultPrevented && closeDetails()}
          >
            {isCovered && (
              <div class="closer">
                <button onClick={closeDetails}>
                  <span aria-hidden="true">✕ </span>Close
                </button>
                <Connection {...{ state, roots }} />
              </div>
            )}
            {selected && (isCovered || !isNarrow) ? (
              <Details {...{ client, state, entries, stops, now }} entry={selected} scale={scaleFor(selected.root)} />
            ) : (
              <p>Select a subagent to see what it did, and why it ended.</p>
            )}
          </section>
        )}
      </main>
      <Legend hasTimeline={!isRanking} />
    </>
  )
}
