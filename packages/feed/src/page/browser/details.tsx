import { isOpen, type Subagent } from "@agent-rollcall/core"
import type { PanelClient, PanelState } from "../../client/api.ts"
import { costOfChild, formatCost, formatDuration, nameOf, WAITS, WHY_A_LOWER_BOUND, whyItEnded } from "../../display.ts"
import { type OutlineEntry, subtreeOf } from "../outline.ts"
import type { Scale } from "../scale.ts"
import { durationOf, earlierFailuresOf, quietMsOf } from "../standing.ts"
import { MessageBox } from "./message.tsx"
import { dateOf, HostGone, HostGoneNotice, nameOfTask, type Setting, Tasks, Trips } from "./notices.tsx"
import { Badge, Facts, lineOf, LongText, Section } from "./parts.tsx"
import { RootDetails } from "./root-details.tsx"
import { RunList } from "./run-list.tsx"
import { listWork, Stop, type Stops } from "./stop.tsx"
import { Transcript } from "./transcript.tsx"

function Spend({ subagent, isHostGone }: { subagent: Subagent; isHostGone: boolean }) {
  const { usage, contextTokens, contextWindow, steps, unpricedModels } = subagent
  const tokens = (count = 0) => (usage.complete ? "" : "≥") + count.toLocaleString("en")
  const ifSome = (count = 0) => (count > 0 ? tokens(count) : null)
  const cost = costOfChild(subagent)
  const gap = isHostGone && usage.incompleteReason === "still_open" ? "end_not_seen" : usage.incompleteReason
  const room = contextWindow === null ? "" : ` of ${contextWindow.toLocaleString("en")}`
  return (
    <Section title="Spend">
      <Facts
        facts={{
          Cost: cost ? `${formatCost(cost)}, ${cost.isEstimate ? "estimated from tokens" : "as reported"}` : null,
          "No price for": cost ? null : unpricedModels.join(", ") || null,
          "Tokens in": tokens(usage.inputTokens),
          "of them cached": ifSome(usage.cachedInputTokens),
          "Tokens out": tokens(usage.outputTokens),
          "of them reasoning": ifSome(usage.reasoningTokens),
          "Other tokens": ifSome(usage.unsplitTokens),
          "Model calls": steps > 0 ? String(steps) : null,
          "Context size": contextTokens === null ? null : contextTokens.toLocaleString("en") + room,
        }}
      />
      {gap && <p class="note">A lower bound: {WHY_A_LOWER_BOUND[gap]}.</p>}
    </Section>
  )
}

/** What may have come after an end that was not the child's own word. */
function doubtOf({ cause, provider, can }: Subagent, isLive: boolean): string | null {
  // It can be asked only while its agent is there.
  if (cause === "stop_unconfirmed" && isLive && can.stop) return "It may still be at work."
  const isCutOff = cause === "process_exited" || cause === "connection_lost" || cause === "stop_unconfirmed"
  return isCutOff && provider === "pi" ? "Pi's subagents outlive it, so this one may have worked on." : null
}

function Standing({ subagent, quietMs, setting }: { subagent: Subagent; quietMs: number | null; setting: Setting }) {
  const { status, waitingOn, activity, summary, stoppedBy } = subagent
  const { isLive, goneAt } = setting
  if (!isOpen(status)) {
    return (
      <p class="why">
        <Badge {...subagent} /> {whyItEnded(subagent)} {doubtOf(subagent, isLive)}
      </p>
    )
  }
  if (goneAt !== null) {
    return (
      <>
        <HostGone />
        <HostGoneNotice goneAt={goneAt} />
      </>
    )
  }
  return (
    <>
      <p class="why">
        <Badge {...subagent} /> {stoppedBy && "It has been asked to stop. "}
        {waitingOn && `It ${WAITS[waitingOn]}. `}
        {activity && <bdi>{lineOf(activity)}</bdi>}
      </p>
      {summary && (
        <p class="why note">
          <bdi>{lineOf(summary)}</bdi>
        </p>
      )}
      {isLive && quietMs !== null && <p class="notice">It has been silent for {formatDuration(quietMs)}.</p>}
    </>
  )
}

function ChildDetails(props: DetailsProps & { readonly subagent: Subagent; readonly setting: Setting }) {
  const { client, state, entries, entry, subagent, scale, now, setting } = props
  const { id, cause, can } = subagent
  const { tasks, trips } = entry.root
  const { isLive, goneAt, stops, nameOfId, countIds } = setting
  const bars = client.runs(id)
  const time = durationOf(entry, now)
  const failure = earlierFailuresOf(subagent, bars).at(-1)
  const owners = new Set(tasks.flatMap((task) => (task.can.stop ? task.ownerId : [])))
  const isPossible = isLive && subtreeOf(entries, entry).some((each) => each.can.stop || owners.has(each.id))
  const text = (title: string, field: "prompt" | "result" | "error") =>
    subagent[field] !== null && (
      <Section title={title}>
        <LongText text={subagent[field]} kind={field} />
        {subagent.truncated.includes(field) && <p class="note">This was too long to keep whole.</p>}
      </Section>
    )
  const ownLabel = cause === "stop_unconfirmed" ? "Ask again to stop" : "Stop"
  return (
    <>
      <h2>
        <bdi>{lineOf(nameOf(subagent))}</bdi>
      </h2>
      <Standing subagent={subagent} quietMs={quietMsOf(entry, bars, now)} setting={setting} />
      {failure && (
        <p class="notice">
          Run {failure.run} failed{failure.error ? ": " : "."}
          <bdi>{lineOf(failure.error ?? "")}</bdi>
        </p>
      )}
      <Stop
        {...{ id, stops, nameOfId, countIds, isPossible }}
        label={can.stop || !isPossible ? ownLabel : "Stop what it started"}
      />
      <Trips
        trips={trips.filter(
          ({ subagentId }) => subagentId === id || (subagentId === null && subagent.stoppedBy === "guard"),
        )}
        nameOfId={nameOfId}
      />
      {text("Prompt", "prompt")}
      {text("Error", "error")}
      {text("Result", "result")}
      <Tasks tasks={tasks.filter(({ ownerId }) => ownerId === id)} ownerId={id} setting={setting} />
      <Transcript client={client} state={state} subagent={subagent} />
      <MessageBox client={client} subagent={subagent} isLive={isLive} />
      <RunList subagent={subagent} bars={bars} scale={scale} isHostGone={goneAt !== null} />
      <Spend subagent={subagent} isHostGone={goneAt !== null} />
      <Section title="About">
        <Facts
          facts={{
            Time: time === null ? null : formatDuration(time),
            Started: dateOf(subagent.startedAt),
            Ended: dateOf(subagent.endedAt),
            "Started by": subagent.origin === "app" ? "the app" : null,
            Nickname: subagent.nickname,
            Role: subagent.role,
            Phase: subagent.phase,
            Model: subagent.model,
            Effort: subagent.effort,
            Provider: subagent.provider,
            Folder: subagent.cwd,
            Id: id,
          }}
        />
      </Section>
    </>
  )
}

interface DetailsProps {
  readonly client: PanelClient
  readonly state: PanelState
  readonly entries: ReadonlyArray<OutlineEntry>
  readonly entry: OutlineEntry
  readonly scale: Scale
  readonly stops: Stops
  readonly now: number | null
}

export function Details(props: DetailsProps) {
  const { state, entry, stops } = props
  const { root, subagent } = entry
  const { tasks, goneAt } = root
  const nameOfId = (wanted: string) => {
    if (wanted === root.id) return "The root"
    const child = root.subagents.find(({ id }) => id === wanted)
    const task = tasks.find(({ id }) => id === wanted)
    return child ? nameOf(child) : task ? nameOfTask(task) : wanted
  }
  const countIds = (ids: ReadonlyArray<string>) => {
    const taskIds = new Set(tasks.map(({ id }) => id))
    const taskCount = ids.filter((id) => taskIds.has(id)).length
    const hasRoot = ids.includes(root.id)
    return listWork(hasRoot && "the root", ids.length - taskCount - Number(hasRoot), taskCount)
  }
  const isLive = state.status === "live" && !state.hasEnded && goneAt === null
  const setting = { isLive, goneAt, stops, nameOfId, countIds }
  if (subagent) return <ChildDetails {...props} subagent={subagent} setting={setting} />
  return <RootDetails root={root} setting={setting} canStop={state.canStop} />
}
