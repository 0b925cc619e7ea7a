// The most frequent frames: deltas, which only show that a thread is at work, and rate limits, which show nothing.

import type { Signal, Translation } from "@agent-rollcall/core/adapter"
import { JSON_STRING, SKIM_LENGTH } from "@agent-rollcall/core/internal"
import { isCalling } from "./commands.ts"
import { type Context, runOf } from "./context.ts"

export const OUTPUT_DELTA = "item/commandExecution/outputDelta"
export const MODEL_DELTAS = ["item/agentMessage/delta", "item/reasoning/summaryTextDelta", "item/reasoning/textDelta"]

export const progress = (id: string, turnId: string | null | undefined): Array<Signal> => [
  { type: "output", id, run: runOf(turnId) },
]

/** A command's output shows that its thread is at work only while the thread waits for it. */
export const outputProgress = (
  context: Context,
  id: string,
  turnId: string | undefined,
  itemId: unknown,
): Array<Signal> => (isCalling(context, id, itemId) ? progress(id, turnId) : [])

// ---- Without parsing. Each pattern takes only valid JSON of one exact layout, and any other text takes the slow path.
// The fuzzer holds the two equal.

/** With more digits, a number may not be exact. */
const END = String.raw`\}(?:,"emittedAtMs":[1-9]\d{0,14})?\}$`

/** Of a text that matches `END`. `Number` would take a twentieth of a delta's time. */
function stampOf(text: string): number | undefined {
  let stamp = 0
  for (let at = text.length - 2, unit = 1; ; at--, unit *= 10) {
    const digit = text.charCodeAt(at) - 48
    if (digit < 0 || digit > 9) return stamp || undefined
    stamp += digit * unit
  }
}

/** The part of a delta that is the same for all of one item. */
const DELTA_HEAD = new RegExp(
  String.raw`^\{"method":"(?:${MODEL_DELTAS.join("|")}|(${OUTPUT_DELTA}))",` +
    String.raw`"params":\{"threadId":"([\w-]+)","turnId":"([\w-]+)","itemId":"([\w-]+)","delta":`,
)
const DELTA_TAIL = new RegExp(String.raw`${JSON_STRING}(?:,"(?:summary|content)Index":(?:0|[1-9]\d*))?${END}`, "y")

const objectOf = (value: string): string => String.raw`\{(?:"\w+":(?:${value})(?:,(?=")|(?=\})))*\}`
const SCALAR = String.raw`null|true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?|${JSON_STRING}`

/** One follows every model call, and none says anything of a thread. */
const RATE_LIMITS = new RegExp(
  String.raw`^\{"method":"account/rateLimits/updated","params":\{"rateLimits":${objectOf(`${SCALAR}|${objectOf(SCALAR)}`)}${END}`,
)

const NO_SIGNALS: ReadonlyArray<Signal> = []

/** An item whose text is being streamed. */
interface Stream {
  readonly head: string
  readonly threadId: string
  readonly turnId: string | undefined
  readonly itemId: string | undefined
  /** Undefined for a command's output, whose meaning depends on the moment. */
  readonly signals: ReadonlyArray<Signal> | undefined
}

function streamIn(text: string): Stream | undefined {
  const match = DELTA_HEAD.exec(text)
  const threadId = match?.[2]
  if (match === null || threadId === undefined) return undefined
  const signals = match[1] === undefined ? progress(threadId, match[3]) : undefined
  return { head: match[0], threadId, turnId: match[3], itemId: match[4], signals }
}

export function skimmer(context: Context): (text: string) => Translation | undefined {
  // Deltas come in runs.
  let stream: Stream | undefined
  return (text) => {
    // Whoever wants a delta's text needs it parsed.
    if (text.length > SKIM_LENGTH || context.wants?.deltas) return undefined
    if (stream === undefined || text.slice(0, stream.head.length) !== stream.head) stream = streamIn(text)
    if (stream === undefined) {
      return RATE_LIMITS.test(text) ? { threadId: null, at: stampOf(text), signals: NO_SIGNALS } : undefined
    }
    const { head, threadId, turnId, itemId, signals } = stream
    DELTA_TAIL.lastIndex = head.length
    if (!DELTA_TAIL.test(text)) return undefined
    return { threadId, at: stampOf(text), signals: signals ?? outputProgress(context, threadId, turnId, itemId) }
  }
}
