// What differs between the versions of OpenCode in a live client.

import { type Fields, type FrameTag, RequestRejected } from "@agent-rollcall/core"
import { type ControlContext, fieldsOf, type SendRequest, textOf } from "@agent-rollcall/core/adapter"
import type { ThreadOptions } from "@agent-rollcall/node"
import type { LiveClient } from "@agent-rollcall/node/adapter"
import type { Approvals } from "./approvals.ts"
import type { Http } from "./http.ts"

/** The options of an OpenCode session. */
export interface OpenCodeThreadOptions extends ThreadOptions {
  /** As `provider/model`. */
  readonly model?: string | undefined
  /** Which of OpenCode's agents takes the prompts, such as `plan`. */
  readonly agent?: string | undefined
  /** The body of the request that creates the session, such as its `title`. */
  readonly params?: Fields | undefined
}

export interface DialectParts {
  readonly live: LiveClient
  readonly http: Http
  readonly approvals: Approvals
  readonly context: ControlContext
  /** Sends one of the app's requests, which wait while the client reconnects. */
  readonly request: SendRequest
}

/** A session that has been started or resumed. */
export interface Root {
  readonly id: string
  /** The parameters that send a request to its directory. */
  readonly place: Fields
  /** The event that would have shown it. */
  readonly shown: object
  readonly prompt: (text: string, setQueued: (isQueued: boolean) => void) => Promise<unknown>
  readonly interrupt: () => Promise<unknown>
}

export interface Dialect {
  /** The session whose frame this is, and its parent if the frame names that. */
  readonly subjectOf: (frame: unknown) => { readonly id: string | undefined; readonly parentId?: string | undefined }
  /** Gets each frame of this client's sessions, before and after the tree does. */
  readonly expect?: (frame: unknown) => void
  readonly hear: (frame: unknown, tag: FrameTag) => void
  /** Sends the requests of the control half, which do not wait for the stream. */
  readonly control: SendRequest
  /** Starts a session, or resumes the one with this id. */
  readonly open: (id: string | undefined, options: OpenCodeThreadOptions) => Promise<Root>
  /** Runs the control half's `send` to a child. */
  readonly send: (childId: string, send: () => Promise<void>) => Promise<void>
}

export function modelOf(model: string | undefined): { providerID: string; modelID: string } | undefined {
  if (model === undefined) return undefined
  const [, providerID, modelID] = /^([^/]+)\/(.+)$/.exec(model) ?? []
  if (providerID !== undefined && modelID !== undefined) return { providerID, modelID }
  throw new RequestRejected("opencode", "the model", `${JSON.stringify(model)} must look like "provider/model".`)
}

export function rootIdIn(info: unknown, method: string): string {
  const { id, parentID } = fieldsOf(info)
  const rootId = parentID ? undefined : textOf(id)
  if (rootId !== undefined) return rootId
  throw new RequestRejected("opencode", method, "its answer shows no root. A child is reached through its root.")
}

/** Holds a prompt while the client reconnects. The end of an earlier turn, found while catching up, is not this one's. */
export function untilReady(live: LiveClient, method: string, setQueued: (isQueued: boolean) => void): Promise<void> {
  setQueued(true)
  return live.whenReady(method, async () => setQueued(false))
}
