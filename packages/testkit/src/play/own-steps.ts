import type { Adapter } from "@agent-rollcall/core"
import { UnreadableInput } from "@agent-rollcall/node"
import { isRecord } from "@agent-rollcall/core/adapter"
import { recognises } from "@agent-rollcall/node/internal"
import { meaningsOf } from "./meanings.ts"
import { printable } from "./print.ts"
import { nameOf, readSteps, type RecordingSource, type Step } from "./steps.ts"

/** Refuses a recording that means nothing to the adapter, on which a test would pass for want of children. */
export function readOwnSteps(adapter: Adapter, recording: RecordingSource): Array<Step> {
  const steps = readSteps(recording)
  const inbound = steps.filter(({ kind }) => kind === "inbound")
  if (inbound.some(({ frame }) => isRecord(frame) && recognises(adapter, frame))) return steps
  // An excerpt may lack the frames that `detect` looks for.
  if (meaningsOf(adapter, inbound).some(({ signals }) => signals.length > 0)) return steps
  const message = `No line of ${nameOf(recording) ?? "the recording"} is recognisable as a frame from ${adapter.name}.`
  throw new UnreadableInput("unrecognised", printable(message))
}
