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
}

function Outcome({
  state,
  nameOfId,
  isPossible,
}: Pick<StopProps, "nameOfId" | "isPossible"> & { state: StopState | undefined }) {
  if (state === undefined) return null
  if (state === "asking") return <p>Stopping…</p>
  if ("error" in state) return <p class="failed">Stop failed: {lineOf(state.error)}</p>
  const { confirmed, unconfirmed } = state
  if (unconfirmed.length === 0) {
    // Something is at work again, or the Stop did not reach it.
    if (isPossible) return <p class="note">{confirmed.length} confirmed the last Stop.</p>
    if (state.mayHaveUnseenChildren) return <p>{`Stopped: ${confirmed.length} confirmed. ${UNSEEN}`}</p>
    return <p>{confirmed.length === 0 ? "Nothing was still at work." : `Stopped: ${confirmed.length} confirmed.`}</p>
  }
  return (
    <>
      <p class="failed">
        {unconfirmed.length.toLocaleString("en")} did not confirm the last Stop, and {confirmed.length} did.
      </p>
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

export function Stop({ id, stops: [stops, stop], label, name, isPossible, question, nameOfId }: StopProps) {
  const [isAsking, setAsking] = useState(false)
  const button = useRef<HTMLButtonElement>(null)
  const state = stops.get(id)
  // A question that has lapsed does not come back with the next turn.
  useLayoutEffect(() => setAsking(false), [isPossible])
  if (!isPossible && state === undefined) return null
  // `disabled` would drop the focus.
  const isOff = !isPossible || state === "asking"
  const onAnswer = (isYes: boolean) => {
    setAsking(false)
    button.current?.focus()
    if (isYes) void stop(id)
  }
  return (
    <div class="stop">
      <button
        ref={button}
        class="danger"
        aria-label={name}
        aria-disabled={isOff}
        onClick={() => isOff || (question === undefined ? stop(id) : setAsking(true))}
      >
        <span aria-hidden="true">■</span> {label}
      </button>
      {isAsking && question !== undefined && <Question text={question} onAnswer={onAnswer} />}
      <div role="status">
        <Outcome {...{ state, nameOfId, isPossible }} />
      </div>
    </div>
  )
}
