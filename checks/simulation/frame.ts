// A frame, with what it would tell a careful reader. The provider that writes a frame says so; no adapter is asked.

import type { EndCause, EndStatus } from "@agent-rollcall/core"
import type { Agent, Call } from "./truth.ts"

export interface Hint {
  readonly cause: EndCause
  readonly status: EndStatus
}

export interface Facts {
  /** It shows the agent's parent: `surely`, or in passing, where a reader may wait for more. */
  readonly parent?: "surely" | "perhaps"
  /** It shows the call that spawns the agent, by this id, and not the agent. */
  readonly spawnCall?: string
  /** It bears the run's key. */
  readonly names?: boolean
  /** The run is at work. */
  readonly began?: boolean
  /** Whether the run waits for an approval. */
  readonly waits?: boolean
  /** The id of the request for that approval. */
  readonly asks?: string
  /** Whether the completed run waits for its background work. */
  readonly lingers?: boolean
  readonly hint?: Hint
  /** The agent's own word that the run ended. */
  readonly report?: boolean
  /** Only its place says which run it is of, so its report and its call count only if no state before it was missed. */
  readonly needsWhole?: boolean
  /** The parent calls for the run of this number. */
  readonly announces?: number
  /** It holds the run's result or error. `in part`: as a chunk, whose repeat reads like more text. */
  readonly text?: boolean | "in part"
  /** It shows that this call of the model took place. */
  readonly shows?: Call
  /** It is the model's own output, and so evidence that the run is at work. */
  readonly isLive?: boolean
  /** It gives the spend of these calls. */
  readonly counts?: ReadonlyArray<Call>
  /** It gives only their input tokens. */
  readonly countsInput?: ReadonlyArray<Call>
  /** It is a reading of the agent's past, out of step with the other frames. */
  readonly isHistory?: boolean
}

export interface News extends Facts {
  readonly agent: Agent
  /** Null for news of no run, such as a registration, which keeps no order with the agent's other frames. */
  readonly run: number | null
}

export interface Frame {
  readonly value: unknown
  readonly news: ReadonlyArray<News>
  /** It means the same at any place: a registration, or a frame with a run key. */
  readonly isMovable?: boolean
  /** The app sends it. */
  readonly isOutbound?: boolean
}

/** News of an agent's latest run. */
export const about = (agent: Agent, facts: Facts = {}): News => ({ agent, run: agent.runs.length, ...facts })

export const registers = (agent: Agent, parent: Facts["parent"] = "surely"): News => ({ agent, run: null, parent })
