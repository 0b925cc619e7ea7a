// How a recorder listens to a connection.

import type { ConnectionEnd, ExitStatus } from "./api.ts"
import type { Environment } from "./secrets/names.ts"
import type { Signal } from "./signal.ts"

/** What a Stop decided about a thread, which no frame shows. */
export interface StopVerdict {
  readonly threadId: string
  /** `refused`: it was taken to be asked, and its provider cannot stop it. */
  readonly status: "asked" | "refused" | "unconfirmed"
  readonly detail?: string | undefined
}

/** One call on a `Connection`. A frame is as it was given: JSON text, its bytes, or the parsed value. */
export type Traffic =
  | { readonly kind: "inbound" | "outbound"; readonly frame: unknown }
  | { readonly kind: "root"; readonly threadId: string; readonly rootId?: string | undefined }
  | { readonly kind: "signals"; readonly signals: ReadonlyArray<Signal>; readonly stop?: StopVerdict | undefined }
  | {
      readonly kind: "end"
      readonly cause: ConnectionEnd
      readonly detail?: string | undefined
      readonly exit?: ExitStatus | undefined
    }

/** What a `Tap` is told of a connection when it begins. */
export interface TappedConnection {
  /** The adapter's name, where it is known. */
  readonly provider?: string | undefined
  readonly prefix?: string | undefined
  readonly rootId?: string | undefined
  readonly env?: Environment | undefined
  /** The adapter's `phrases`. */
  readonly phrases?: ReadonlyArray<RegExp> | undefined
}

/** Listens to connections, as a recorder does: the `record` option of `attach`. */
export interface Tap {
  /** Called for each connection. Its result gets the traffic in order, before the tree does. */
  readonly open: (connection: TappedConnection) => (traffic: Traffic) => void
}

/** A tap that throws is told no more, and the connection goes on. */
export function listenIn(
  tap: Tap,
  connection: TappedConnection,
  onFailure: (error: unknown) => void,
): (traffic: Traffic) => void {
  if (typeof tap?.open !== "function") {
    throw new TypeError('record takes a recorder, such as createRecorder(path) from "agent-rollcall/testkit".')
  }
  let tell: ((traffic: Traffic) => void) | undefined
  try {
    tell = tap.open(connection)
  } catch (error) {
    onFailure(error)
  }
  return (traffic) => {
    try {
      tell?.(traffic)
    } catch (error) {
      tell = undefined
      onFailure(error)
    }
    if (traffic.kind === "end") tell = undefined
  }
}
