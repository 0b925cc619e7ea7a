import type { Status } from "@agent-rollcall/core"
import { useEffect, useRef } from "preact/hooks"
import type { FeedStatus } from "../../client/api.ts"
import { formatTokens, STATUSES } from "../../display.ts"
import type { OutlineFilter, Totals } from "../outline.ts"
import { counted, lineOf, StatusMark, toggled } from "./parts.tsx"

const CONNECTIONS = {
  connecting: { label: "Connecting", advice: null },
  live: { label: "Live", advice: null },
  reconnecting: {
    label: "Reconnecting",
    advice:
      "The server cannot be reached, so what you see may be out of date. Check that it runs: the page keeps trying.",
  },
  refused: {
    label: "Refused",
    advice:
      "The server does not admit this page. If it was restarted, its token has changed: open the URL that it printed.",
  },
  closed: { label: "Saved page", advice: null },
} satisfies Record<FeedStatus, { label: string; advice: string | null }>

const LACKING = "Part of the input could not be read, so subagents may be missing from this page."

interface HeaderProps {
  readonly status: FeedStatus
  readonly totals: Totals
  readonly mayLackSome: boolean
}

export const Header = ({ status, totals, mayLackSome }: HeaderProps) => (
  <header>
    <div class="masthead">
      <h1>{lineOf(document.title)}</h1>
      <p class="totals" title={totals.complete ? undefined : "≥ marks a lower bound: more may have been spent"}>
        <b>{counted(totals.count, "subagent")}</b> · <b>{formatTokens(totals.inputTokens, totals.complete)}</b> tokens
        in · <b>{formatTokens(totals.outputTokens, totals.complete)}</b> out
      </p>
      <p class={`connection ${status}`} role="status">
        {CONNECTIONS[status].label}
      </p>
    </div>
    <p class="advice" role="alert">
      {mayLackSome ? LACKING : CONNECTIONS[status].advice}
    </p>
  </header>
)

interface FilterBarProps {
  readonly filter: OutlineFilter
  readonly totals: Totals
  readonly matchCount: number | null
  readonly onChange: (filter: OutlineFilter) => void
  readonly onLeave: () => void
}

export function FilterBar({ filter, totals, matchCount, onChange, onLeave }: FilterBarProps) {
  const input = useRef<HTMLInputElement>(null)
  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent) => {
      if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === input.current) return
      event.preventDefault()
      input.current?.focus()
      input.current?.select()
    }
    addEventListener("keydown", onKeyDown)
    return () => removeEventListener("keydown", onKeyDown)
  }, [])

  // A chip stays once it is shown, so that none vanishes from under the focus.
  const seen = useRef(new Set<Status>()).current
  for (const status of totals.statuses.keys()) seen.add(status)
  const statuses = (Object.keys(STATUSES) as Array<Status>).filter((status) => seen.has(status))

  return (
    <div class="filters" role="search">
      <input
        ref={input}
        type="search"
        aria-label="Search"
        aria-keyshortcuts="/"
        placeholder="Search names, prompts, results  /"
        maxLength={200}
        value={filter.text}
        onInput={(event) => onChange({ ...filter, text: event.currentTarget.value })}
        onKeyDown={(event) => {
          if (event.isComposing || (event.key !== "ArrowDown" && event.key !== "Enter")) return
          event.preventDefault()
          onLeave()
        }}
      />
      <div class="chips" role="group" aria-label="Filter by status">
        {statuses.map((status) => (
          <button
            key={status}
            aria-pressed={filter.statuses.has(status)}
            onClick={() => onChange({ ...filter, statuses: toggled(filter.statuses, status) })}
          >
            <StatusMark status={status} /> {status} <b>{(totals.statuses.get(status) ?? 0).toLocaleString("en")}</b>
          </button>
        ))}
      </div>
      <p class="note" role="status">
        {matchCount !== null && `${matchCount.toLocaleString("en")} of ${counted(totals.count, "subagent")}`}
      </p>
    </div>
  )
}

export const Legend = () => (
  <footer>
    <span>
      <i class="key bar completed" /> reported end
    </span>
    <span>
      <i class="key bar completed inferred" /> * inferred end
    </span>
    <span>
      <i class="key bar running open" /> open
    </span>
    <span>
      <i class="key wait" /> wait
    </span>
    <span>
      <i class="key cut" /> idle time cut out
    </span>
    <span>≥ lower bound</span>
    <span class="keys">
      <kbd>↑</kbd> <kbd>↓</kbd> select <kbd>←</kbd> <kbd>→</kbd> fold <kbd>Enter</kbd> details <kbd>/</kbd> search
    </span>
  </footer>
)
