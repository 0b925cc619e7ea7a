import type { Adapter, Fields } from "@agent-rollcall/core"
import { isRecord } from "@agent-rollcall/core/adapter"
import { unwrap } from "./entries.ts"
import { UnreadableInput } from "./error.ts"
import { type HeldLine, parseObject } from "./frames.ts"
import { refusalOf } from "./refused.ts"

/** How many lines may come before the first that shows its provider. */
const DETECTION_LINES = 1000

interface Detected {
  readonly adapter: Adapter
  readonly enveloped: boolean
  /** Every line so far, the telling one included. */
  readonly held: ReadonlyArray<HeldLine>
}

interface Detector {
  /** Throws `UnreadableInput` once it can hold no more. */
  readonly offer: (held: HeldLine) => Detected | undefined
  /** Why the lines so far show no provider. */
  readonly failure: () => UnreadableInput
}

const oneOf = (adapters: ReadonlyArray<Adapter>) =>
  new Intl.ListFormat("en-GB", { type: "disjunction" }).format(adapters.map(({ name }) => name))

function named(adapters: ReadonlyArray<Adapter>, provider: string): Adapter {
  const adapter = adapters.find(({ name }) => name === provider)
  if (adapter) return adapter
  throw new UnreadableInput("unknown_provider", `There is no provider named ${provider}; use ${oneOf(adapters)}.`)
}

/** An adapter that throws here will throw on its connection too, where that gives a diagnostic. */
export function recognises(adapter: Adapter, frame: Fields): boolean {
  try {
    return adapter.detect(frame)
  } catch {
    return false
  }
}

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

  function agreed(detected: Adapter | undefined): Adapter | undefined {
    if (given === undefined || detected === undefined || detected === given) return given ?? detected
    throw new UnreadableInput("unrecognised", `This is a recording of ${detected.name}, not of ${given.name}.`)
  }

  function adapterNamed(recorded: string): Adapter {
    const adapter = agreed(adapters.find(({ name }) => name === recorded))
    if (adapter) return adapter
    const message = `This is a recording of ${recorded}, and there are adapters only for ${oneOf(adapters)}.`
    throw new UnreadableInput("unknown_provider", message)
  }

  function adapterOf(value: Fields): Adapter | undefined {
    sawObject = true
    const entry = unwrap(value)
    enveloped ||= entry !== undefined
    if (entry?.kind === "header" && entry.provider !== undefined) return adapterNamed(entry.provider)
    const frame = entry === undefined ? value : entry.kind === "inbound" ? entry.frame : undefined
    if (!isRecord(frame)) return undefined
    const found = (given ? [given, ...adapters] : adapters).find((adapter) => recognises(adapter, frame))
    const refusal = found === undefined ? refusalOf(frame) : undefined
    if (refusal !== undefined) throw new UnreadableInput("unsupported_format", refusal)
    return agreed(found)
  }

  const isFull = () => held.length >= DETECTION_LINES || heldLength > lineBytes

  function failure(): UnreadableInput {
    if (held.length === 0) return new UnreadableInput("empty", "The input is empty.")
    const lines = isFull() ? `None of the first ${held.length} lines` : "No line"
    const tooLong = held.find(({ text }) => text === null)
    const torn = held.find(({ text }) => /^\{\s*"/.test(text ?? ""))
    const why = torn ? `: the one that begins on line ${torn.line} is cut short or not valid` : ""
    const message = sawObject
      ? `${lines} is recognisable as a frame from ${oneOf(adapters)}.`
      : tooLong
        ? `Line ${tooLong.line} is longer than the limit of ${lineBytes} bytes, and no other is a frame.`
        : `${lines} is a JSON object, so this is not a recording of ${oneOf(given ? [given] : adapters)}${why}.`
    return new UnreadableInput("unrecognised", message)
  }

  function offer(next: HeldLine): Detected | undefined {
    held.push(next)
    heldLength += next.text?.length ?? 0
    const value = next.text === null ? undefined : parseObject(next.text)
    const adapter = value && adapterOf(value)
    if (adapter) return { adapter, enveloped, held }
    if (isFull()) throw failure()
    return undefined
  }

  return { offer, failure }
}
