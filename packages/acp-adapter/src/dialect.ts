// A dialect says how one agent shows its children, where that is not ACP's own way.

import type { EndStatus, Fields, SendRequest, Tokens } from "@agent-rollcall/core/adapter"

/** One update of a tool call. What the update leaves out is undefined or empty. */
export interface AcpCall {
  readonly id: string
  readonly status: string | undefined
  readonly title: string | undefined
  /** Its `rawInput`. */
  readonly input: Fields
  /** Its `rawOutput`. */
  readonly output: Fields
  /** The text of its `content`. */
  readonly text: string
  /** Its `_meta`. */
  readonly meta: Fields
  /** How its child stood before this update. Undefined if it has none that is listed. */
  readonly listedAs: "running" | "background" | "ended" | undefined
}

/** What a dialect can tell of a child. Of its details, the first value stays. */
export interface AcpChild {
  /** The default is the call's id. */
  readonly id?: string | undefined
  /** The child that spawned it. The default is whoever made the call, or in a list the root. */
  readonly parentId?: string | undefined
  /**
   * A `proposed` child may yet be refused, and is not listed. A `running` one works until its call returns. One in the
   * `background` outlives its call, and ends as `unknown` after `limits.untoldMs` unless its end is told.
   */
  readonly state: "proposed" | "running" | "background" | EndStatus
  readonly name?: string | undefined
  readonly role?: string | undefined
  readonly prompt?: string | undefined
  readonly model?: string | undefined
  readonly result?: string | undefined
  readonly error?: string | undefined
  /** With an end: all that it spent itself. */
  readonly tokens?: Tokens | undefined
  /** The agent would not show a child of this one. Its root then says that it may have unseen children. */
  readonly hidesChildren?: boolean | undefined
}

/** How one ACP agent shows and stops its children, where that is not ACP's own way. */
export interface AcpDialect {
  /** It takes the place of a built-in dialect of this name. */
  readonly name: string
  /** Whether this frame can only be this agent's. The first that is settles the dialect of its connection. */
  readonly detect: (frame: Fields) => boolean
  /** What an update of a tool call tells of a child. Undefined if it tells nothing. */
  readonly childIn?: ((call: AcpCall) => AcpChild | undefined) | undefined
  /** The id of the child whose work an update on the root's session shows. Undefined for the root's own. */
  readonly ownerOf?: ((update: Fields) => string | undefined) | undefined
  /** Asks one child to stop. Without it, a child's `can.stop` is false. */
  readonly stop?:
    | ((child: { readonly id: string; readonly sessionId: string }, request: SendRequest) => Promise<unknown>)
    | undefined
  /** Lists a session's children, parents first, for Stop and for catching up. */
  readonly list?:
    | ((sessionId: string, request: SendRequest) => Promise<ReadonlyArray<AcpChild & { readonly id: string }>>)
    | undefined
  /** The root's `session/cancel` also ends the children in the background, with no frame to say so. */
  readonly cancelEndsBackground?: boolean | undefined
  /** The client capabilities without which the agent hides its children. */
  readonly capabilities?: Fields | undefined
  /** The agent's requests that no app needs to see. `spawnAcp` answers them with "method not found". */
  readonly privateRequests?: ReadonlyArray<string> | undefined
}
