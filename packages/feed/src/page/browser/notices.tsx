// What the details of a root and of a child both tell: a host that is gone, the guard's trips, and background work.

import { type GuardTrip, isOpen, type Task, type TaskKind } from "@agent-rollcall/core"
import { formatCost, formatDuration, whyItEnded } from "../../display.ts"
import { Badge, counted, lineOf, Section } from "./parts.tsx"
import { Stop, type Stops } from "./stop.tsx"

const MOST_TRIPS = 20
const MOST_TASKS = 50

export const dateOf = (at: number | null | undefined) => (at ? new Date(at).toLocaleString() : null)

/** What both kinds of details know of the selection's root, and of the page. */
export interface Setting {
  /** Whether the server can be asked for anything about this root. */
  readonly isLive: boolean
  /** Set if its host is gone: when that was last seen. */
  readonly goneAt: number | null
  readonly stops: Stops
  readonly nameOfId: (id: string) => string
  /** Such as "the root and 2 subagents". */
  readonly countIds: (ids: ReadonlyArray<string>) => string
}

export const HostGone = () => <span class="badge unknown inferred">host gone</span>

export const HostGoneNotice = ({ goneAt }: { goneAt: number }) => (
  <p class="notice">
    Its host is gone: the app that ran it {goneAt > 0 ? `was last seen on ${dateOf(goneAt)}` : "has ended"}, and left it
    open. To close what it left, run <code>rollcall recover --db DB</code> with this store.
  </p>
)

function describe({ cap, limit, reached }: GuardTrip): string {
  if (cap === "silentMs") return `was silent for ${formatDuration(reached)}, and the limit is ${formatDuration(limit)}`
  const dollars = (usd: number) => formatCost({ usd, isEstimate: false, isComplete: true })
  return cap === "usdPerRoot"
    ? `spent ${dollars(reached)}, and the limit is ${dollars(limit)}`
    : `spent ${counted(reached, "token")}, and the limit is ${limit.toLocaleString("en")}`
}

export function Trips({ trips, nameOfId }: Pick<Setting, "nameOfId"> & { trips: ReadonlyArray<GuardTrip> }) {
  if (trips.length === 0) return null
  return (
    <Section title="Limits passed">
      {trips.length > MOST_TRIPS && <p class="note">Not shown: {counted(trips.length - MOST_TRIPS, "earlier one")}.</p>}
      <ol class="trips">
        {trips.slice(-MOST_TRIPS).map((trip) => (
          <li class="notice">
            <bdi>{trip.subagentId === null ? "The whole tree" : lineOf(nameOfId(trip.subagentId))}</bdi>{" "}
            {describe(trip)}. {trip.action === "stop" ? "It was asked to stop." : "It was allowed to go on."}{" "}
            <span class="note">{dateOf(trip.at)}</span>
          </li>
        ))}
      </ol>
    </Section>
  )
}

const KINDS = { shell: "Shell", monitor: "Monitor", other: "Task" } satisfies Record<TaskKind, string>

export const nameOfTask = ({ description, kind }: Task) => description || KINDS[kind]

interface TasksProps {
  readonly tasks: ReadonlyArray<Task>
  /** The tasks of any other owner name it. */
  readonly ownerId: string
  readonly setting: Setting
}

export function Tasks({ tasks, ownerId, setting: { isLive, goneAt, stops, nameOfId, countIds } }: TasksProps) {
  if (tasks.length === 0) return null
  // Those that still run are the last to be left out.
  const byNeed = tasks.toSorted((a, b) => Number(isOpen(a.status)) - Number(isOpen(b.status)))
  const kept = new Set(byNeed.slice(-MOST_TASKS))
  return (
    <Section title="Background work">
      {tasks.length > kept.size && <p class="note">Not shown: {counted(tasks.length - kept.size, "earlier task")}.</p>}
      <ol class="tasks">
        {tasks
          .filter((task) => kept.has(task))
          .map((task) => {
            const { id, kind, status, startedAt, endedAt } = task
            const name = lineOf(nameOfTask(task))
            return (
              <li key={id}>
                <bdi class="command">{name}</bdi>
                <p class="note">
                  {isOpen(status) && goneAt !== null ? <HostGone /> : <Badge {...task} />} It is a background{" "}
                  {KINDS[kind].toLowerCase()}
                  {task.ownerId !== ownerId && (
                    <>
                      {" of "}
                      <bdi>{lineOf(nameOfId(task.ownerId))}</bdi>
                    </>
                  )}
                  {startedAt !== null &&
                    endedAt !== null &&
                    `, and ran for ${formatDuration(Math.max(0, endedAt - startedAt))}`}
                  . {status !== "completed" && whyItEnded(task)}
                </p>
                <Stop
                  {...{ id, stops, nameOfId, countIds }}
                  label="Stop"
                  name={`Stop ${name}`}
                  isPossible={isLive && task.can.stop}
                />
              </li>
            )
          })}
      </ol>
    </Section>
  )
}
