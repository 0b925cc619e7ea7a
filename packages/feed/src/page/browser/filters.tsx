import { useEffect, useRef, useState } from "preact/hooks"
import type { Counts, Filter } from "../filter.ts"
import { type Standing, wordOf } from "../standing.ts"
import { SEARCH_LENGTH, STANDINGS } from "../view.ts"
import { counted, lineOf, StatusMark, toggled } from "./parts.tsx"

interface FilterBarProps {
  readonly filter: Filter
  readonly isRanking: boolean
  readonly total: number
  readonly counts: Counts
  readonly matchCount: number | null
  readonly searchNote: string | null
  readonly onChange: (filter: Filter) => void
  readonly onRank: (isRanking: boolean) => void
  readonly onLeave: () => void
}

export function FilterBar(props: FilterBarProps) {
  const { filter, isRanking, total, counts, matchCount, searchNote, onChange, onRank, onLeave } = props
  const input = useRef<HTMLInputElement>(null)
  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent) => {
      const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement
      if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping) return
      event.preventDefault()
      input.current?.focus()
      input.current?.select()
    }
    addEventListener("keydown", onKeyDown)
    return () => removeEventListener("keydown", onKeyDown)
  }, [])

  // No chip vanishes from under the focus.
  const [focused, setFocused] = useState<Standing | null>(null)
  const { found, failedEarlier } = counts
  const statuses = STANDINGS.filter((status) => found.has(status) || filter.statuses.has(status) || status === focused)

  return (
    <div class="filters" role="search">
      <input
        ref={input}
        type="search"
        aria-label="Search"
        aria-keyshortcuts="/"
        placeholder="Search names, prompts, transcripts  /"
        maxLength={SEARCH_LENGTH}
        value={filter.text}
        onInput={(event) => onChange({ ...filter, text: event.currentTarget.value })}
        onKeyDown={(event) => {
          if (event.isComposing || (event.key !== "ArrowDown" && event.key !== "Enter")) return
          event.preventDefault()
          onLeave()
        }}
      />
      <div class="views" role="group" aria-label="View">
        <button aria-pressed={!isRanking} onClick={() => onRank(false)}>
          Tree
        </button>
        <button aria-pressed={isRanking} onClick={() => onRank(true)}>
          Ranking
        </button>
      </div>
      <div class="chips" role="group" aria-label="Filter by status">
        {statuses.map((status) => (
          <button
            key={status}
            aria-pressed={filter.statuses.has(status)}
            onFocus={() => setFocused(status)}
            onBlur={() => setFocused(null)}
            onClick={() => onChange({ ...filter, statuses: toggled(filter.statuses, status) })}
          >
            <StatusMark status={status} /> {wordOf(status)} <b>{(found.get(status) ?? 0).toLocaleString("en")}</b>
            {status === "failed" && failedEarlier > 0 && ` (${failedEarlier.toLocaleString("en")} in an earlier run)`}
          </button>
        ))}
      </div>
      <p class="note" role="status">
        {matchCount !== null && `${matchCount.toLocaleString("en")} of ${counted(total, "subagent")}`}
      </p>
      <p class="note searched" role="status">
        {searchNote && lineOf(searchNote)}
      </p>
    </div>
  )
}
