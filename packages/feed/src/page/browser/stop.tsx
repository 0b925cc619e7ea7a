import type { StopResult } from "@agent-rollcall/core"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import type { FeedClient } from "../../client/api.ts"
import { UNSEEN } from "../../display.ts"
import { messageOf } from "./hooks.ts"
import { counted, lineOf } from "./parts.tsx"

const MOST_NAMED = 50

type StopState = "asking" | StopResult | { readonly error: string }

/** The latest Stop of each id, which outlasts the selection. */
export function useStops(client: FeedClient) {
  const [stops, setStops] = useState<ReadonlyMap<string, StopState>>(new Map())
  const stop = async (id: string) => {
    const note = (state: StopState) => setStops((before) => new Map(before).set(id, state))
    note("asking")
    note(await client.stop(id).catch((error) => ({ error: messageOf(error) })))
  }
  return [stops, stop] as const
}

export type Stops = ReturnType<typeof useStops>

interface StopProps {
  readonly id: string
  readonly stops: Stops
  readonly label: string
  /** For a screen reader, where several buttons have one label. */
  readonly name?: string
  readonly isPossible: boolean
  /** What a person must agree to first. */
  readonly question?: string
  readonly nameOfId: (id: string) => string
  readonly countIds: (ids: ReadonlyArray<string>) => string
}

/** Such as "this root, 2 subagents and 1 background task". */
export const listWork = (root: string | false, subagents: number, tasks: number): string =>
  new Intl.ListFormat("en-GB").format(
    [root, subagents > 0 && counted(subagents, "subagent"), tasks > 0 && counted(tasks, "background task")].filter(
      (part) => part !== false,
    ),
  )

type OutcomeProps = Pick<StopProps, "nameOfId" | "countIds" | "isPossible"> & { readonly state: StopState | undefined }

function Outcome({ state, nameOfId, countIds, isPossible }: OutcomeProps) {
  if (state === undefined) return null
  if (state === "asking") return <p>Stopping…</p>
  if ("error" in state) return <p class="failed">Stop failed: {lineOf(state.error)}</p>
  const { confirmed, unconfirmed, mayHaveUnseenChildren } = state
  const stopped = confirmed.length === 0 ? null : `Stopped ${countIds(confirmed)}.`
  if (unconfirmed.length === 0) {
    // Something is at work again, or the Stop did not reach it.
    if (isPossible) return <p class="note">The last Stop ended {countIds(confirmed) || "nothing"}.</p>
    if (mayHaveUnseenChildren) return <p>{`${stopped ?? "Nothing was seen at work."} ${UNSEEN}`}</p>
    return <p>{stopped ?? "Nothing was still at work."}</p>
  }
  return (
    <>
      {stopped && <p>{stopped}</p>}
      <p class="failed">The last Stop was not confirmed by {countIds(unconfirmed.map(({ id }) => id))}:</p>
      <ul>
        {unconfirmed.slice(0, MOST_NAMED).map(({ id, reason }) => (
          <li>
            <bdi>{lineOf(nameOfId(id))}</bdi>: {lineOf(reason)}
          </li>
        ))}
        {unconfirmed.length > MOST_NAMED && <li>and {counted(unconfirmed.length - MOST_NAMED, "other")}</li>}
      </ul>
    </>
  )
}

function Question({ text, onAnswer }: { text: string; onAnswer: (isYes: boolean) => void }) {
  const no = useRef<HTMLButtonElement>(null)
  // A second Enter must not stop anything.
  useLayoutEffect(() => no.current?.focus(), [])
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Escape") return
    event.preventDefault()
    event.stopPropagation()
    onAnswer(false)
  }
  return (
    <div class="question" role="alertdialog" aria-labelledby="stop-question" onKeyDown={onKeyDown}>
      <p id="stop-question">{text}</p>
      <button class="danger" onClick={() => onAnswer(true)}>
        Yes, stop
      </button>{" "}
      <button ref={no} onClick={() => onAnswer(false)}>
        Cancel
      </button>
    </div>
  )
}

export function Stop({ id, stops: [stops, stop], label, name, isPossible, question, nameOfId, countIds }: StopProps) {
  const [isAsking, setAsking] = useState(false)
  const button = useRef<HTMLButtonElement>(null)
  const outcome = useRef<HTMLDivElement>(null)
  const state = stops.get(id)
  // The button goes once nothing can be stopped, and leaves the focus to the outcome.
  const losesFocus = !isPossible && button.current === document.activeElement
  useLayoutEffect(() => {
    if (losesFocus) outcome.current?.focus({ preventScroll: true })
  })
  // A question that has lapsed does not come back with the next turn.
  useLayoutEffect(() => setAsking(false), [isPossible])
  if (!isPossible && state === undefined) return null
  // `disabled` would drop the focus.
  const isOff = state === "asking"
  const onAnswer = (isYes: boolean) => {
    setAsking(false)
    button.current?.focus()
    if (isYes) void stop(id)
  }
  return (
    <div class="stop">
      {isPossible && (
        <button
          ref={button}
          class="danger"
          aria-label={name}
          aria-disabled={isOff}
          onClick={() => isOff || (question === undefined ? stop(id) : setAsking(true))}
        >
          <span aria-hidden="true">■</span> {label}
        </button>
      )}
      {isAsking && question !== undefined && <Question text={question} onAnswer={onAnswer} />}
      <div ref={outcome} role="status" tabIndex={-1}>
        <Outcome {...{ state, nameOfId, countIds, isPossible }} />
      </div>
    </div>
  )
}
