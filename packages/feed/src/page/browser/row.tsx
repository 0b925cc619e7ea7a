import type { Subagent } from "@agent-rollcall/core"
import { detailOf, formatDuration, formatSpent, nameOf, statusText, WAITS } from "../../display.ts"
import type { Run } from "../../runs.ts"
import type { OutlineRoot, OutlineRow } from "../outline.ts"
import type { Scale } from "../scale.ts"
import { counted, lineOf, StatusMark } from "./parts.tsx"

/** Deeper rows are indented no further, and show their depth as a number. */
const DEEPEST_INDENT = 7

const percent = (fraction: number) => `${(fraction * 100).toFixed(3)}%`
const between = (from: number, to: number) => ({ left: percent(from), width: percent(Math.max(0, to - from)) })

export function lasted(scale: Scale, spans: ReadonlyArray<Pick<Run, "from" | "to">>): string {
  if (!scale.isTimed) return ""
  return formatDuration(spans.reduce((sum, span) => sum + (scale.duration(span) ?? 0), 0))
}

const Twisty = ({ isExpanded }: Pick<OutlineRow, "isExpanded">) => (
  <span class={isExpanded === null ? "leaf" : `twisty${isExpanded ? " expanded" : ""}`} aria-hidden="true" />
)

export interface LaneProps {
  readonly scale: Scale
  readonly ticks: ReturnType<Scale["ticks"]>
}

const Grid = ({ scale, ticks, isAxis }: LaneProps & { isAxis?: boolean }) => (
  <>
    {scale.cuts.slice(0, 100).map(({ from, to }) => (
      <i class="cut" style={between(from, to)} />
    ))}
    {ticks.map(({ place, label }) => (
      <i class="tick" style={{ left: percent(place) }}>
        {isAxis && label}
      </i>
    ))}
  </>
)

export const RootCells = ({
  root,
  isExpanded,
  ...lane
}: LaneProps & Pick<OutlineRow, "isExpanded"> & { root: OutlineRoot }) => (
  <>
    <span class="label">
      <Twisty isExpanded={isExpanded} />
      <b>{lineOf(root.provider)}</b> <bdi class="gist id">{lineOf(root.id)}</bdi>
    </span>{" "}
    <span class="size">{counted(root.subagents.length, "subagent")}</span>{" "}
    <span class="lane" aria-hidden={lane.scale.isTimed}>
      {lane.scale.isTimed ? <Grid {...lane} isAxis /> : <i class="tick">No times: event order</i>}
    </span>
  </>
)

interface ChildProps extends LaneProps {
  readonly row: OutlineRow
  readonly subagent: Subagent
  readonly runs: ReadonlyArray<Run>
}

export function ChildCells({ row, subagent, runs, ...lane }: ChildProps) {
  const { scale } = lane
  const { usage, status, inferred } = subagent
  const depth = row.entry.level - 1
  const over = ({ from, to }: Pick<Run, "from" | "to">) => between(scale.place(from), scale.place(to))
  return (
    <>
      <span class="label" style={{ "--depth": String(Math.min(depth, DEEPEST_INDENT)) }}>
        <Twisty isExpanded={row.isExpanded} />
        {depth > DEEPEST_INDENT && (
          <span class="depth" title="Depth" aria-hidden="true">
            {depth}
          </span>
        )}
        <StatusMark status={status} />
        <bdi class="name">{lineOf(nameOf(subagent))}</bdi> <bdi class="gist">{lineOf(detailOf(subagent))}</bdi>
      </span>{" "}
      <span class={`status ${status}${inferred ? " inferred" : ""}`}>
        {statusText(subagent)}
        {inferred && <span class="spoken"> inferred</span>}
      </span>{" "}
      <span class="figure">{lasted(scale, runs)}</span>{" "}
      <span class="figure">
        {formatSpent(usage)}
        <span class="spoken"> tokens</span>
      </span>
      <span class="lane" aria-hidden="true">
        <Grid {...lane} />
        {runs.map((run) => (
          <>
            <i
              class={`bar ${run.status}${run.inferred ? " inferred" : ""}${run.to ? "" : " open"}`}
              style={over(run)}
              title={`Run ${run.run}: ${run.status} ${lasted(scale, [run])}`}
            />
            {run.waits.map((wait) => (
              <i class="wait" style={over(wait)} title={`${WAITS[wait.reason]} ${lasted(scale, [wait])}`} />
            ))}
          </>
        ))}
      </span>
    </>
  )
}
