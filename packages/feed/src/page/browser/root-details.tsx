import { isOpen, type RootRecord, type Spending, type Subagent, type Task } from "@agent-rollcall/core"
import {
  costOfAll,
  costOfTree,
  formatCost,
  formatSpent,
  formatTokens,
  labelOf,
  unpricedIn,
  UNSEEN,
  whyItEnded,
} from "../../display.ts"
import { type OutlineRoot, totalsOf } from "../outline.ts"
import { dateOf, HostGone, HostGoneNotice, type Setting, Tasks, Trips } from "./notices.tsx"
import { Badge, counted, Facts, lineOf, LongText, Section } from "./parts.tsx"
import { listWork, Stop } from "./stop.tsx"

/** A longer title is a prompt, which gets a block of its own. */
const HEADING_LENGTH = 80

const STATES = {
  needs_input: "It, or a subagent of it, waits for a person.",
  working: "It is at work.",
  monitoring: "Only background work is left.",
  idle: "It is idle, and no subagent or background task is running.",
} satisfies Record<RootRecord["state"], string>

function Standing({ record: { state, turn, mayHaveUnseenChildren }, isLive }: { record: RootRecord; isLive: boolean }) {
  const hasEnded = turn !== null && !isOpen(turn.status)
  const isKnownIdle = state === "idle" && !mayHaveUnseenChildren && turn?.status !== "unknown"
  return (
    <>
      {(state !== "idle" || (isKnownIdle && isLive)) && <p class="why">{STATES[state]}</p>}
      {hasEnded && (
        <p class="why">
          Last turn: <Badge status={turn.status} inferred={turn.cause !== "reported"} /> {whyItEnded(turn)}
        </p>
      )}
    </>
  )
}

/** Whether a Stop would ask it: it is open, or did not confirm an earlier one. */
const isStoppable = ({ status, can }: Subagent | Task) => isOpen(status) || can.stop

function questionOf(record: RootRecord | null, subagents: ReadonlyArray<Subagent>, tasks: ReadonlyArray<Task>) {
  const working = subagents.filter(isStoppable)
  // The server decides whether a Stop reaches those that the app started.
  const ofApp = new Set<string | null>()
  for (const { id, parentId, origin } of subagents) if (origin === "app" || ofApp.has(parentId)) ofApp.add(id)
  const appCount = working.filter(({ id }) => ofApp.has(id)).length
  const taskCount = tasks.filter(isStoppable).length
  return [
    `Stop ${listWork("this root", working.length - appCount, taskCount)}?`,
    working.length === 0 && !record?.mayHaveUnseenChildren && "No subagent is at work.",
    appCount > 0 && `If the server is set to, this also stops ${counted(appCount, "subagent")} that the app started.`,
    record?.mayHaveUnseenChildren && UNSEEN,
  ]
    .filter(Boolean)
    .join(" ")
}

const spendOf = (spending: Spending) =>
  [`${formatSpent(spending.usage)} tokens`, formatCost(costOfTree(spending))].filter(Boolean).join(" · ")

/** Why a figure of the tree may be too low. */
function doubtsOf(record: RootRecord | null, subagents: ReadonlyArray<Subagent>): string {
  const reasons = new Set([record, ...subagents].map((each) => each?.usage.incompleteReason ?? null))
  const doubts = [
    reasons.delete("still_open") && "some work is still open",
    reasons.delete("end_not_seen") && "the end of some work was not seen",
    [...reasons].some(Boolean) && "the agent did not report the tokens of every model call",
    record?.mayHaveUnseenChildren && "some subagents may be missing",
    unpricedIn(record ? [record, ...subagents] : subagents).length > 0 && "a model has no price",
  ].filter((doubt) => typeof doubt === "string")
  return new Intl.ListFormat("en-GB").format(doubts) || "a part of the spend, or its exact price, is not known"
}

function Spend({ record, subagents }: { record: RootRecord | null; subagents: ReadonlyArray<Subagent> }) {
  const lacksSome = record?.mayHaveUnseenChildren === true
  const count = subagents.reduce(
    (sum, { usage }) => sum + usage.inputTokens + usage.outputTokens + (usage.unsplitTokens ?? 0),
    0,
  )
  const tokens = formatTokens(count, !lacksSome && subagents.every(({ usage }) => usage.complete))
  const ofChildren = [`${tokens} tokens`, formatCost(costOfAll(subagents, lacksSome))].filter(Boolean).join(" · ")
  const facts = {
    "In all": record ? spendOf(record.tree) : null,
    "The root itself": record ? spendOf(record) : null,
    "Its subagents": subagents.length > 0 ? ofChildren : null,
    "No price for": record?.tree.unpricedModels.join(", ") || null,
  }
  const figures = [facts["In all"], facts["The root itself"], facts["Its subagents"]].join()
  return (
    <Section title="Spend">
      <Facts facts={facts} />
      {figures.includes("≥") && <p class="note">≥ marks a lower bound: {doubtsOf(record, subagents)}.</p>}
      {figures.includes("~") && <p class="note">~ marks an estimate from tokens and prices.</p>}
    </Section>
  )
}

export function RootDetails({ root, canStop, setting }: { root: OutlineRoot; canStop: boolean; setting: Setting }) {
  const { id, provider, subagents, record, tasks, trips } = root
  const { isLive, goneAt, stops, nameOfId, countIds } = setting
  const { count, statuses } = totalsOf(subagents)
  const counts = new Map<string, number>()
  for (const [status, many] of statuses) {
    const name = goneAt !== null && isOpen(status) ? "host gone" : status
    counts.set(name, (counts.get(name) ?? 0) + many)
  }
  const title = (labelOf(record?.title) && record?.title?.trim()) || `${provider} root`
  const isLong = title.length > HEADING_LENGTH || title.includes("\n")
  const turn = record?.turn
  const works = (record !== null && record.state !== "idle") || [...subagents, ...tasks].some(isStoppable)
  const mayAskAgain = turn?.cause === "stop_unconfirmed"
  return (
    <>
      <h2>
        <bdi>{lineOf(title.length > HEADING_LENGTH ? `${title.slice(0, HEADING_LENGTH)}…` : title)}</bdi>
      </h2>
      {goneAt === null && record && <Standing record={record} isLive={isLive} />}
      {goneAt !== null && (
        <>
          <HostGone />
          <HostGoneNotice goneAt={goneAt} />
        </>
      )}
      {record?.mayHaveUnseenChildren && <p class="notice">{UNSEEN}</p>}
      <Stop
        {...{ id, stops, nameOfId, countIds }}
        label="Stop this root"
        isPossible={canStop && isLive && (works || mayAskAgain)}
        question={questionOf(record, subagents, tasks)}
      />
      <Trips trips={trips} nameOfId={nameOfId} />
      {isLong && (
        <Section title="Title or first prompt">
          <LongText text={title} />
        </Section>
      )}
      {turn?.error && (
        <Section title="Error">
          <LongText text={turn.error} kind="error" />
        </Section>
      )}
      {turn?.result && (
        <Section title="Its last answer">
          <LongText text={turn.result} />
        </Section>
      )}
      <Tasks tasks={tasks} ownerId={id} setting={setting} />
      <Spend record={record} subagents={subagents} />
      {count > 0 && (
        <Section title={counted(count, "subagent")}>
          <Facts facts={Object.fromEntries([...counts].map(([name, many]) => [name, many.toLocaleString("en")]))} />
        </Section>
      )}
      <Section title="About">
        <Facts
          facts={{
            Folder: record?.cwd ?? null,
            Started: dateOf(root.startedAt),
            "Last active": dateOf(record?.lastActivityAt),
            Provider: provider,
            Model: record?.model ?? null,
            Id: id,
          }}
        />
      </Section>
    </>
  )
}
