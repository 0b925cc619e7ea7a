// As much of an adapter as the client needs. docs/adapters.md teaches the rest.

import {
  type Adapter,
  type EndStatus,
  type Fields,
  isRecord,
  type Signal,
  textOf,
  type Translation,
} from "agent-rollcall-core/adapter"

const ENDS = new Map<unknown, EndStatus>([
  ["ok", "completed"],
  ["error", "failed"],
  ["cancelled", "interrupted"],
])

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) >= 0

/** Undefined for a known frame of the wrong shape. */
function signalsOf(id: string, frame: Fields): Array<Signal> | undefined {
  // With a key, the lifecycle can tell a repeat from a new run. Padded, the keys sort.
  const run = isCount(frame.turn) ? { key: String(frame.turn).padStart(16, "0"), sorts: true } : undefined
  const text = textOf(frame.text)
  const requestId = textOf(frame.question)
  switch (frame.acme) {
    case "session":
      return [{ type: "root", id }]
    case "spawned": {
      const child = textOf(frame.child)
      return child ? [{ type: "register", id: child, parentId: id, name: textOf(frame.name) }] : undefined
    }
    case "turn":
      return run && [{ type: "run", id, run }]
    case "said": {
      const message = textOf(frame.message)
      if (message === undefined || text === undefined) return undefined
      return [{ type: "output", id, run, item: { kind: "text", id: message, role: "assistant", text } }]
    }
    case "asked":
      return requestId
        ? [{ type: "wait", id, requestId, reason: "approval", summary: textOf(frame.command) }]
        : undefined
    case "answered":
      return requestId ? [{ type: "unwait", id, requestId }] : undefined
    case "done": {
      const status = ENDS.get(frame.outcome)
      return status && [{ type: "report", id, run, status, [status === "failed" ? "error" : "result"]: text }]
    }
    default:
      return []
  }
}

function translate(frame: unknown): Translation {
  if (!isRecord(frame) || typeof frame.agent !== "string") return { threadId: null, signals: [] }
  const threadId = frame.agent
  const signals = signalsOf(threadId, frame)
  return signals ? { threadId, signals } : { threadId, signals: [], problem: "A field is missing or wrong." }
}

const acme: Adapter = {
  name: "acme",
  detect: (frame) => isRecord(frame) && typeof frame.acme === "string",
  open: () => ({ translate }),
  control: ({ request }) => ({
    stop: async ({ id }) => void (await request("cancel", { agent: id })),
  }),
}

export default acme
