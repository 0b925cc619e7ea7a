import { type GuardTrip, isOpen, type Subagent, type Task } from "@agent-rollcall/core"
import type { PanelClient, PanelState } from "../../client/api.ts"
import {
  costOfChild,
  formatCost,
  formatDuration,
  nameOf,
  timeOf,
  WAITS,
  WHY_A_LOWER_BOUND,
  whyItEnded,
} from "../../display.ts"
import { type OutlineEntry, subtreeOf } from "../outline.ts"
import type { Scale } from "../scale.ts"
import { MessageBox } from "./message.tsx"
import { dateOf, HostGone, HostGoneNotice, nameOfTask, type Setting, Tasks, Trips } from "./notices.tsx"
import { Badge, Facts, lineOf, LongText, Section } from "./parts.tsx"
import { RootDetails } from "./root-details.tsx"
import { RunList } from "./run-list.tsx"
import { Stop, type Stops } from "./stop.tsx"
import { Transcript } from "./transcript.tsx"

/** A record tells of streamed text only every 15 seconds, so a shorter silence may be none. */
const SILENT_MS = 30_000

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

function Standing({ subagent, now, setting }: { subagent: Subagent; now: number | null; setting: Setting }) {
  const { status, waitingOn, activity, summary, stoppedBy, lastActivityAt, runStartedAt } = subagent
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
  const heardAt = Math.max(lastActivityAt ?? 0, runStartedAt ?? 0)
  const silentMs = isLive && status === "running" && now !== null && heardAt > 0 ? now - heardAt : 0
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
      {silentMs >= SILENT_MS && <p class="notice">It has been silent for {formatDuration(silentMs)}.</p>}
    </>
  )
}

interface ChildProps extends Pick<DetailsProps, "client" | "state" | "scale"> {
  readonly subagent: Subagent
  /** It and its descendants. */
  readonly subtree: ReadonlyArray<Subagent>
  /** These two are those of its whole root. */
  readonly tasks: ReadonlyArray<Task>
  readonly trips: ReadonlyArray<GuardTrip>
  readonly setting: Setting
}

function ChildDetails({ client, state, subagent, subtree, tasks, trips, scale, setting }: ChildProps) {
  const { id, cause, can } = subagent
  const { isLive, goneAt, stops, nameOfId } = setting
  // The axis knows the present, which stands still while the server is away.
  const now = goneAt ?? scale.duration({ from: { seq: 0, at: 0 }, to: null })
  const time = timeOf(subagent, now)
  const owners = new Set(tasks.flatMap((task) => (task.can.stop ? task.ownerId : [])))
  const isPossible = isLive && subtree.some((each) => each.can.stop || owners.has(each.id))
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
      <Standing subagent={subagent} now={now} setting={setting} />
      <Stop
        {...{ id, stops, nameOfId, isPossible }}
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
      <RunList subagent={subagent} bars={client.runs(id)} scale={scale} goneAt={goneAt} />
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
}

export function Details({ client, state, entries, entry, scale, stops }: DetailsProps) {
  const { root, subagent } = entry
  const isOfRoot = ({ rootId }: { rootId: string }) => rootId === root.id
  const tasks = state.tasks?.filter(isOfRoot) ?? []
  const trips = state.trips?.filter(isOfRoot) ?? []
  const goneAt = state.hostless.find(isOfRoot)?.lastSeenAt ?? null
  const nameOfId = (wanted: string) => {
    if (wanted === root.id) return "The root"
    const child = root.subagents.find(({ id }) => id === wanted)
    const task = tasks.find(({ id }) => id === wanted)
    return child ? nameOf(child) : task ? nameOfTask(task) : wanted
  }
  const setting = { isLive: state.status === "live" && !state.hasEnded && goneAt === null, goneAt, stops, nameOfId }
  if (subagent) {
    const subtree = subtreeOf(entries, entry)
    return <ChildDetails {...{ client, state, subagent, subtree, tasks, trips, scale, setting }} />
  }
  const record = state.roots?.find(({ id }) => id === root.id)
  return <RootDetails {...{ root, record, tasks, trips, setting }} canStop={state.canStop} />
}
