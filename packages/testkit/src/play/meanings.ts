import { type Adapter, isRecord, type Translation, type Translator, type Wants } from "@agent-rollcall/core/adapter"
import { UnreadableInput } from "@agent-rollcall/node"
import { recognises } from "@agent-rollcall/node/internal"
import { printable } from "./print.ts"
import { fileNameOf, type PlayStep, readSteps, type RecordingSource } from "./steps.ts"

const NOTHING: Translation = { threadId: null, signals: [] }
const WANTS_NOTHING: Wants = { thoughts: false, deltas: false }

/** What the adapter makes of each step. This is all that the kit knows of a provider. */
export function meaningsOf(
  adapter: Adapter,
  steps: ReadonlyArray<PlayStep>,
  wants = WANTS_NOTHING,
): Array<Translation> {
  const shared = new Map<string, string>()
  const translators = new Map<number | undefined, Translator>()
  return steps.map(({ kind, frame, connection }) => {
    if (kind === "open" || kind === "end") translators.delete(connection)
    if (frame === undefined || typeof frame === "string") return NOTHING
    const translator = translators.get(connection) ?? adapter.open({ shared, local: new Map<string, string>() }, wants)
    translators.set(connection, translator)
    // A Rollcall that plays the same frame says what went wrong.
    try {
      const meaning = kind === "inbound" ? translator.translate(frame) : { signals: translator.sent?.(frame) ?? [] }
      return { ...NOTHING, ...meaning, signals: meaning.signals.filter(({ type }) => typeof type === "string") }
    } catch {
      return NOTHING
    }
  })
}

/** Refuses a recording that means nothing to the adapter, on which a test would pass for want of children. */
export function readOwnSteps(adapter: Adapter, recording: RecordingSource): Array<PlayStep> {
  const steps = readSteps(recording)
  const inbound = steps.filter(({ kind }) => kind === "inbound")
  if (inbound.some(({ frame }) => isRecord(frame) && recognises(adapter, frame))) return steps
  // An excerpt may lack the frames that `detect` looks for.
  if (meaningsOf(adapter, inbound).some(({ signals }) => signals.length > 0)) return steps
  const message = `No line of ${fileNameOf(recording) ?? "the recording"} is recognisable as a frame from ${adapter.name}.`
  throw new UnreadableInput("unrecognised", printable(message))
}
