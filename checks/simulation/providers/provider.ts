import type { Adapter } from "@agent-rollcall/core"
import type { Frame } from "../frame.ts"
import type { Agent, Witness, World } from "../truth.ts"

export type Params = Readonly<Record<string, unknown>>

/** What a simulated provider is given. */
export interface Stage {
  readonly world: World
  /** The provider's own clock, which is not the host's. */
  readonly now: () => number
  readonly send: (frame: Frame) => void
  /** For a frame that this connection is not subscribed to. */
  readonly withhold: (frame: Frame) => void
}

export interface Reply extends Partial<Pick<Frame, "news">> {
  readonly result: unknown
  /** Sends what trails the response. */
  readonly afterwards?: () => void
}

/** Speaks the truth of one process in a provider's frames. */
export interface Voice extends Witness {
  /** The frames with which a connection learns of a root. */
  greet(root: Agent): ReadonlyArray<Frame>
  /** A connection was made again, to the same process or to a new one. */
  reconnected?(isNewProcess: boolean): void
  /** Something is said of a child that has ended, which must leave it as it is. */
  gossip(child: Agent): void
  /** A frame of a thread that is no subagent. */
  stranger(root: Agent): void
  /** Whom a request asks to stop, if it is of that kind. */
  stopTarget(method: string, params: Params): Agent | undefined
  /** Whose latest run a request looks up, if it is of that kind. */
  lookupTarget?(method: string, params: Params): Agent | undefined
  /** Whether a request to stop names a run that is not at work, and so must be refused. */
  refusesStop?(target: Agent, params: Params): boolean
  /** Answers any other request, from the truth. */
  reply(method: string, params: Params): Reply
}

export interface Provider {
  readonly adapter: Adapter
  readonly voice: (stage: Stage) => Voice
  /** Whether a parent goes on while its child does its first run, and its later ones. */
  readonly isBackground: { readonly first: boolean; readonly later: boolean }
  readonly rootsPerConnection: number
  /** What becomes of a completed child when its background work is done, if it can have any. */
  readonly afterLingering?: "wakes" | "rests"
  /** What `catchUp` can read back. Messages do not show where a run that was killed ends. */
  readonly history?: "runs" | "messages"
  readonly stopsOneTurn: boolean
  /** Whether responses are JSON-RPC frames, which the app pushes like any other. */
  readonly pushesResponses: boolean
}
