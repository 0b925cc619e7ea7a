// The timeline's part of a row: a root's axis, or a child's bars under it.

import { formatDuration, WAITS } from "../../display.ts"
import type { Run } from "../../runs.ts"
import type { Scale } from "../scale.ts"

export interface LaneProps {
  readonly scale: Scale
  readonly ticks: ReturnType<Scale["ticks"]>
}

const percent = (fraction: number) => `${(fraction * 100).toFixed(3)}%`
const between = (from: number, to: number) => ({ left: percent(from), width: percent(Math.max(0, to - from)) })

export function lasted(scale: Scale, spans: ReadonlyArray<Pick<Run, "from" | "to">>): string {
  if (!scale.isTimed) return ""
  return formatDuration(spans.reduce((sum, span) => sum + (scale.duration(span) ?? 0), 0))
}

const Grid = ({ scale, ticks, isAxis }: LaneProps & { isAxis?: boolean }) => (
  <>
    {scale.cuts.slice(0, 100).map(({ from, to }) => (
      <i class="cut" style={between(from, to)} />
    ))}
    {ticks.map(({ place, label }) => (
      <i class={place === 1 ? "tick last" : "tick"} style={{ left: percent(place) }}>
        {isAxis && label}
      </i>
    ))}
  </>
)

export const Axis = (lane: LaneProps) => (
  <span class="lane" aria-hidden={lane.scale.isTimed}>
    {lane.scale.isTimed ? <Grid {...lane} isAxis /> : <i class="tick">No times: event order</i>}
  </span>
)

export function Bars({ runs, isHostGone, ...lane }: LaneProps & { runs: ReadonlyArray<Run>; isHostGone: boolean }) {
  const { scale } = lane
  const over = ({ from, to }: Pick<Run, "from" | "to">) => between(scale.place(from), scale.place(to))
  return (
    <span class="lane" aria-hidden="true">
      <Grid {...lane} />
      {runs.map((run) => {
        const isCutOff = isHostGone && !run.to
        const look = isCutOff
          ? "gone inferred"
          : `${run.status}${run.inferred ? " inferred" : ""}${run.to ? "" : " open"}`
        const title = `Run ${run.run}: ${isCutOff ? "host gone" : run.status} ${lasted(scale, [run])}`
        return (
          <>
            <i class={`bar ${look}`} style={over(run)} title={title} />
            {run.waits.map((wait) => (
              <i class="wait" style={over(wait)} title={`${WAITS[wait.reason]} ${lasted(scale, [wait])}`} />
            ))}
          </>
        )
      })}
    </span>
  )
}
