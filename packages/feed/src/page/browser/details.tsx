import { isOpen, type Subagent } from "@agent-rollcall/core"
import type { ComponentChildren } from "preact"
import type { FeedClient, FeedStatus, PanelClient, PanelState } from "../../client/api.ts"
import { formatTokens, nameOf, WAITS, WHY_A_LOWER_BOUND, WHY_IT_ENDED } from "../../display.ts"
import { type OutlineEntry, type OutlineRoot, subtreeOf, totalsOf } from "../outline.ts"
import type { Scale } from "../scale.ts"
import { Items } from "./items.tsx"
import { Badge, counted, Facts, lineOf, LongText, Section } from "./parts.tsx"
import { lasted } from "./row.tsx"
import { Stop, type Stops } from "./stop.tsx"

const timeOf = (at: number | null | undefined) => (at ? new Date(at).toLocaleString() : null)

function RootDetails({ root, stop }: { root: OutlineRoot; stop: ComponentChildren }) {
  const { count, statuses, inputTokens, outputTokens, complete } = totalsOf(root.subagents)
  return (
    <>
      <h2>{lineOf(root.provider)} root</h2>
      {stop}
      <Section title={counted(count, "subagent")}>
        <Facts facts={Object.fromEntries([...statuses].map(([status, many]) => [status, many.toLocaleString("en")]))} />
      </Section>
      <Section title="Usage of its subagents">
        <Facts
          facts={{
            "Tokens in": formatTokens(inputTokens, complete),
            "Tokens out": formatTokens(outputTokens, complete),
          }}
        />
        {!complete && <p class="note">A lower bound: not every subagent has an exact figure.</p>}
      </Section>
      <Section title="About">
        <Facts facts={{ Id: root.id, "First child": timeOf(root.subagents[0]?.startedAt) }} />
      </Section>
    </>
  )
}

function Usage({ usage, costUsd, contextTokens, steps }: Subagent) {
  const bound = usage.complete ? "" : "≥"
  const tokens = (count: number) => bound + count.toLocaleString("en")
  return (
    <Section title="Usage">
      <Facts
        facts={{
          "Tokens in": tokens(usage.inputTokens),
          "of them cached": usage.cachedInputTokens > 0 ? tokens(usage.cachedInputTokens) : null,
          "Tokens out": tokens(usage.outputTokens),
          Cost: costUsd === null ? null : `${bound}$${(Math.floor(costUsd * 1e4 + 1e-6) / 1e4).toFixed(4)}`,
          "Model calls": steps > 0 ? String(steps) : null,
          "Context size": contextTokens?.toLocaleString("en") ?? null,
        }}
      />
      {usage.incompleteReason && <p class="note">A lower bound: {WHY_A_LOWER_BOUND[usage.incompleteReason]}.</p>}
    </Section>
  )
}

interface ChildProps {
  readonly client: FeedClient
  readonly status: FeedStatus
  readonly subagent: Subagent
  readonly scale: Scale
  readonly stop: ComponentChildren
}

function ChildDetails({ client, status, subagent, scale, stop }: ChildProps) {
  const { cause, inferred, waitingOn, activity } = subagent
  const text = (title: string, field: "prompt" | "result" | "error") =>
    subagent[field] !== null && (
      <Section title={title}>
        <LongText text={subagent[field]} kind={field} />
        {subagent.truncated.includes(field) && <p class="note">This was cut at the text limit.</p>}
      </Section>
    )
  return (
    <>
      <h2>
        <bdi>{lineOf(nameOf(subagent))}</bdi>
      </h2>
      <p class="why">
        <Badge {...subagent} /> {cause && WHY_IT_ENDED[cause]}
        {inferred && " No end was reported, so a report may still correct this."}
        {waitingOn && `It ${WAITS[waitingOn]}. `}
        {activity && <bdi>{lineOf(activity)}</bdi>}
      </p>
      {stop}
      {text("Prompt", "prompt")}
      {text("Error", "error")}
      {text("Result", "result")}
      <Usage {...subagent} />
      <Section title="Runs">
        <ol class="runs">
          {client.runs(subagent.id).map((run) => (
            <li key={run.run}>
              Run {run.run} <Badge {...run} /> {lasted(scale, [run])}
              {run.cause && run.cause !== "reported" && run.run !== subagent.run && (
                <p class="note">{WHY_IT_ENDED[run.cause]}</p>
              )}
              {run.waits.map((wait) => (
                <p class="note">
                  Wait: {WAITS[wait.reason]} {lasted(scale, [wait])}
                </p>
              ))}
            </li>
          ))}
        </ol>
      </Section>
      <Items client={client} subagent={subagent} status={status} />
      <Section title="About">
        <Facts
          facts={{
            Id: subagent.id,
            Nickname: subagent.nickname,
            Role: subagent.role,
            Model: subagent.model,
            Provider: subagent.provider,
            "Started by": subagent.origin === "app" ? "the app" : null,
            Started: timeOf(subagent.startedAt),
            Ended: timeOf(subagent.endedAt),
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

export function Details({ client, state, entries, entry, scale, stops: [stops, stop] }: DetailsProps) {
  const { status, subagents, canStop } = state
  const { root, subagent } = entry
  const { id } = subagent ?? root
  const nameOfId = (wanted: string) => {
    const found = subagents.find((candidate) => candidate.id === wanted)
    return found ? nameOf(found) : wanted
  }
  // A root may be in a turn that the feed does not show.
  const mayWork = !subagent || isOpen(subagent.status) || subtreeOf(entries, entry).some((each) => isOpen(each.status))
  const button = (
    <Stop
      label={subagent ? "Stop" : "Stop this root"}
      isPossible={canStop && status === "live" && mayWork}
      state={stops.get(id)}
      nameOfId={nameOfId}
      onStop={() => stop(id)}
    />
  )
  if (!subagent) return <RootDetails root={root} stop={button} />
  return <ChildDetails client={client} status={status} subagent={subagent} scale={scale} stop={button} />
}
