import { isOpen } from "@agent-rollcall/core"
import { useMemo } from "preact/hooks"
import type { FeedStatus, PanelState } from "../../client/api.ts"
import {
  costOfAll,
  formatCost,
  formatTokens,
  noPriceFor,
  safeLine,
  sumOfCosts,
  unpricedIn,
  UNSEEN,
} from "../../display.ts"
import { type OutlineRoot, totalsOf } from "../outline.ts"
import { isBusy, rootCostOf } from "../standing.ts"
import { counted, lineOf } from "./parts.tsx"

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
  resting: { label: "All ended", advice: null },
  gone: { label: "Host gone", advice: null },
  ended: { label: "Ended", advice: "The run has ended, and its server has closed. This is how it stood at the end." },
  left: {
    label: "Ended",
    advice: "The server has closed while some work was still open. This is the last that it told.",
  },
} satisfies Record<FeedStatus | "resting" | "gone" | "ended" | "left", { label: string; advice: string | null }>

const LACKING =
  "The input does not tell of everything, or a part of it could not be read, so subagents may be missing from this page."

/** A root that has had no turn may be yet to begin. */
const hasEnded = (root: OutlineRoot) =>
  !isBusy(root) && root.goneAt === null && root.record?.turn != null && !isOpen(root.record.turn.status)

function connectionOf({ status, hasEnded: isOver }: PanelState, roots: ReadonlyArray<OutlineRoot>) {
  if (isOver && status !== "refused") return roots.some(isBusy) ? "left" : "ended"
  if (status !== "live" || roots.length === 0 || roots.some(isBusy)) return status
  return roots.some(({ goneAt }) => goneAt !== null) ? "gone" : roots.every(hasEnded) ? "resting" : status
}

interface HeaderProps {
  readonly state: PanelState
  readonly roots: ReadonlyArray<OutlineRoot>
  /** Some of the input could not be read. */
  readonly mayLackSome: boolean
  /** Some root may have children that its agent does not report. */
  readonly hasUnseen: boolean
  readonly notes: ReadonlyArray<string>
}

function Totals({ state: { subagents }, roots, mayLackSome, hasUnseen }: HeaderProps) {
  const lacksSome = mayLackSome || hasUnseen
  const totals = useMemo(() => totalsOf(subagents), [subagents])
  const cost = useMemo(() => costOfAll(subagents, lacksSome), [subagents, lacksSome])
  const inAll = useMemo(() => sumOfCosts(roots.map(rootCostOf), mayLackSome), [roots, mayLackSome])
  const unpriced = useMemo(
    () => noPriceFor(unpricedIn([...subagents, ...roots.flatMap(({ record }) => record ?? [])])),
    [subagents, roots],
  )
  const tokens = (count: number) => <b>{formatTokens(count, totals.complete && !lacksSome)}</b>
  return (
    <p class="totals" title="≥ marks a lower bound, and ~ an estimate from list prices">
      <b>
        {lacksSome && "≥"}
        {counted(totals.count, "subagent")}
      </b>{" "}
      · {tokens(totals.inputTokens)} tokens in · {tokens(totals.outputTokens)} out
      {totals.unsplitTokens > 0 && <> · {tokens(totals.unsplitTokens)} not split</>}
      {cost && (
        <>
          {" "}
          · <b>{formatCost(cost)}</b>
        </>
      )}
      {inAll && inAll.usd > (cost?.usd ?? 0) + 1e-9 && (
        <>
          {" "}
          · <b>{formatCost(inAll)}</b> with {roots.length === 1 ? "the root" : "the roots"}
        </>
      )}
      {unpriced && (
        <>
          {" "}
          · <bdi>{lineOf(unpriced)}</bdi>
        </>
      )}
    </p>
  )
}

export function Connection({ state, roots }: Pick<HeaderProps, "state" | "roots">) {
  const connection = connectionOf(state, roots)
  return (
    <p class={`connection ${connection}`} role="status">
      {CONNECTIONS[connection].label}
    </p>
  )
}

export function Header(props: HeaderProps) {
  const { state, roots, mayLackSome, hasUnseen, notes } = props
  const { advice } = CONNECTIONS[connectionOf(state, roots)]
  const remarks = hasUnseen && !mayLackSome ? [...notes, UNSEEN] : notes
  return (
    <header>
      <div class="masthead">
        <h1>{lineOf(document.title)}</h1>
        <Totals {...props} />
        <Connection {...{ state, roots }} />
      </div>
      <p class="advice" role="alert">
        {mayLackSome ? LACKING : advice}
      </p>
      {remarks.length > 0 && <p class="note remarks">{remarks.map(safeLine).join(" ")}</p>}
    </header>
  )
}

const BarKeys = () => (
  <>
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
  </>
)

export const Legend = ({ hasTimeline }: { hasTimeline: boolean }) => (
  <footer>
    {hasTimeline ? <BarKeys /> : <span>* inferred end</span>}
    <span>≥ lower bound</span>
    <span>~ estimate</span>
    <span class="keys">
      <kbd>↑</kbd> <kbd>↓</kbd> select{" "}
      {hasTimeline && (
        <>
          <kbd>←</kbd> <kbd>→</kbd> fold{" "}
        </>
      )}
      <kbd>Enter</kbd> details <kbd>/</kbd> search
    </span>
  </footer>
)
