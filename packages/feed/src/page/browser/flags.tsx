// The small labels after a row's name, for what its status does not tell.

import { type GuardCap, type GuardTrip, isOpen } from "@agent-rollcall/core"
import { formatDuration } from "../../display.ts"
import type { Run } from "../../runs.ts"
import type { OutlineEntry } from "../outline.ts"
import type { Row } from "../rows.ts"
import { earlierFailuresOf, quietMsOf } from "../standing.ts"
import { counted, lineOf } from "./parts.tsx"

const CAPS = {
  tokensPerChild: "over token cap",
  tokensPerRoot: "over token cap",
  usdPerRoot: "over cost cap",
  silentMs: "went silent",
} satisfies Record<GuardCap, string>

const Flag = ({ tone, text, title }: { tone: string; text: string; title: string }) => (
  <>
    {" "}
    <span class={`flag ${tone}`} title={title}>
      {text}
    </span>
  </>
)

function tripText({ cap, limit, action }: GuardTrip): string {
  const size =
    cap === "silentMs"
      ? `${formatDuration(limit)} of silence`
      : cap === "usdPerRoot"
        ? `$${limit}`
        : counted(limit, "token")
  return `It passed the guard's cap of ${size}${action === "stop" ? ", and was asked to stop" : ""}.`
}

/** One for each cap. Spend stays spent, but a silence belongs to its run. */
function tripsOf({ root, subagent }: OutlineEntry): ReadonlyArray<GuardTrip> {
  const own = root.trips.filter(
    ({ subagentId, cap, at }) =>
      subagentId === (subagent?.id ?? null) && (cap !== "silentMs" || at >= (subagent?.runStartedAt ?? 0)),
  )
  return [...new Map(own.map((trip) => [trip.cap, trip])).values()]
}

/** A root counts those of its whole tree. Nothing is known of the tasks of a host that is gone. */
const openTasksOf = ({ root, subagent }: OutlineEntry) =>
  root.goneAt === null
    ? root.tasks.filter(({ ownerId, status }) => isOpen(status) && (subagent === null || ownerId === subagent.id))
    : []

interface FlagsProps {
  readonly row: Pick<Row, "entry" | "match">
  readonly runs: ReadonlyArray<Run>
  /** Null while the page hears nothing, when no silence is the child's. */
  readonly heardUntil: number | null
}

export function Flags({ row: { entry, match }, runs, heardUntil }: FlagsProps) {
  const failures = entry.subagent ? earlierFailuresOf(entry.subagent, runs) : []
  const failure = match?.failure ?? failures.at(-1)
  const quietMs = quietMsOf(entry, runs, heardUntil)
  const tasks = openTasksOf(entry)
  return (
    <>
      {match?.isInTranscript && (
        <Flag tone="running" text="in transcript" title="The search found it in its transcript." />
      )}
      {failure && (
        <Flag
          tone="failed"
          text={failures.length > 1 ? `${failures.length} runs failed` : `run ${failure.run} failed`}
          title={lineOf(failure.error ?? "It gave no error.")}
        />
      )}
      {tripsOf(entry).map((trip) => (
        <Flag tone="failed" text={CAPS[trip.cap]} title={tripText(trip)} />
      ))}
      {quietMs !== null && (
        <Flag
          tone="waiting"
          text={`quiet ${formatDuration(quietMs).replace(/\.\d/, "")}`}
          title="It has shown no work for this long."
        />
      )}
      {tasks.length > 0 && (
        <Flag
          tone="note"
          text={`${tasks.length} in background`}
          title={lineOf(tasks.map(({ description, kind }) => description ?? kind).join(", "))}
        />
      )}
    </>
  )
}
