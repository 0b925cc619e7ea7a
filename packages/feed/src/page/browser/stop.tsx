import type { StopResult } from "@agent-rollcall/core"
import { useState } from "preact/hooks"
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
  readonly label: string
  readonly isPossible: boolean
  readonly state: StopState | undefined
  readonly nameOfId: (id: string) => string
  readonly onStop: () => void
}

function Outcome({ state, nameOfId }: Pick<StopProps, "state" | "nameOfId">) {
  if (state === undefined) return null
  if (state === "asking") return <p>Stopping…</p>
  if ("error" in state) return <p class="failed">Stop failed: {lineOf(state.error)}</p>
  const { confirmed, unconfirmed } = state
  if (unconfirmed.length === 0) {
    if (state.mayHaveUnseenChildren) return <p>{`Stopped: ${confirmed.length} confirmed. ${UNSEEN}`}</p>
    return <p>{confirmed.length === 0 ? "Nothing was still at work." : `Stopped: ${confirmed.length} confirmed.`}</p>
  }
  return (
    <>
      <p class="failed">
        {counted(unconfirmed.length, "agent")} did not confirm, and may still be at work. {confirmed.length} confirmed.
      </p>
      <ul>
        {unconfirmed.slice(0, MOST_NAMED).map(({ id, reason }) => (
          <li>
            <bdi>{lineOf(nameOfId(id))}</bdi>: {lineOf(reason)}
          </li>
        ))}
        {unconfirmed.length > MOST_NAMED && <li>and {unconfirmed.length - MOST_NAMED} more</li>}
      </ul>
    </>
  )
}

export function Stop({ label, isPossible, onStop, ...outcome }: StopProps) {
  if (!isPossible && outcome.state === undefined) return null
  // `disabled` would drop the focus.
  const isOff = !isPossible || outcome.state === "asking"
  return (
    <div class="stop">
      <button aria-disabled={isOff} onClick={() => isOff || onStop()}>
        <span aria-hidden="true">■</span> {label}
      </button>
      <div role="status">
        <Outcome {...outcome} />
      </div>
    </div>
  )
}
