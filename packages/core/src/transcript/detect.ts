import type { Adapter } from "../translation.ts"
import { unwrap } from "./envelope.ts"
import { TranscriptError } from "./error.ts"
import { type JsonObject, parseObject } from "./json.ts"

/** How many lines may come before the first that shows its provider. */
const DETECTION_LINES = 1000

export interface HeldLine {
  /** Null for a line past the limit. */
  readonly text: string | null
  readonly line: number
}

export interface Detected {
  readonly adapter: Adapter
  readonly enveloped: boolean
  /** Every line so far, the telling one included. */
  readonly held: ReadonlyArray<HeldLine>
}

export interface Detector {
  /** Throws `TranscriptError` once it can hold no more. */
  readonly offer: (held: HeldLine) => Detected | undefined
  /** Why the lines so far show no provider. */
  readonly failure: () => TranscriptError
}

const oneOf = (adapters: ReadonlyArray<Adapter>) => adapters.map(({ name }) => name).join(" or ")

function named(adapters: ReadonlyArray<Adapter>, provider: string): Adapter {
  const adapter = adapters.find(({ name }) => name === provider)
  if (adapter) return adapter
  throw new TranscriptError("unknown_provider", `There is no provider named ${provider}; use ${oneOf(adapters)}.`)
}

const wrongLayout = (layout: string, filter: string) =>
  new TranscriptError(
    "unsupported_format",
    `The input is ${layout}, not one frame a line; convert it with jq -c '${filter}'.`,
  )

/** Holds lines until one shows its provider. A `provider` that is given takes any frame but another's as its own. */
export function detectProvider(
  adapters: ReadonlyArray<Adapter>,
  provider: string | undefined,
  lineBytes: number,
): Detector {
  const given = provider === undefined ? undefined : named(adapters, provider)
  const held: Array<HeldLine> = []
  let heldLength = 0
  let sawObject = false
  let enveloped = false

  function adapterOf(value: JsonObject): Adapter | undefined {
    sawObject = true
    const entry = unwrap(value)
    enveloped ||= entry !== undefined
    const frame = entry === undefined ? value : entry.kind === "inbound" ? entry.frame : undefined
    if (frame === undefined) return undefined
    const detected = (given ? [given, ...adapters] : adapters).find((adapter) => adapter.detect(frame))
    if (given === undefined || detected === undefined || detected === given) return given ?? detected
    throw new TranscriptError("unrecognised", `This is a recording of ${detected.name}, not of ${given.name}.`)
  }

  const isFull = () => held.length >= DETECTION_LINES || heldLength > lineBytes

  function failure(): TranscriptError {
    const first = held[0]
    if (first === undefined) return new TranscriptError("empty", "The input is empty.")
    const opening = first.text?.trim() ?? ""
    if (/^\[\s*(\{|\]?$)/.test(opening)) return wrongLayout("a JSON array", ".[]")
    if (opening === "{") return wrongLayout("pretty-printed JSON", ".")
    if (opening.includes("}\r{")) {
      return new TranscriptError("unsupported_format", "The input's lines end in CR alone; convert them to LF.")
    }
    const lines = isFull() ? `None of the first ${held.length} lines` : "No line"
    const tooLong = held.find(({ text }) => text === null)
    const message = sawObject
      ? `${lines} is recognisable as a frame from ${oneOf(adapters)}.`
      : tooLong
        ? `Line ${tooLong.line} is longer than the limit of ${lineBytes} bytes, and no other is a frame.`
        : `${lines} is a JSON object, so this is not a recording of ${oneOf(given ? [given] : adapters)}.`
    return new TranscriptError("unrecognised", message)
  }

  function offer(next: HeldLine): Detected | undefined {
    held.push(next)
    heldLength += next.text?.length ?? 0
    // The last element of an array has no comma after it, and would pass for a recording of one frame.
    if (held.length === 1 && next.text?.trim() === "[") throw failure()
    const value = next.text === null ? undefined : parseObject(next.text)
    const adapter = value && adapterOf(value)
    if (adapter) return { adapter, enveloped, held }
    if (isFull()) throw failure()
    return undefined
  }

  return { offer, failure }
}
