// A recording as the scripts that a fake provider performs.

import { isRecord } from "@agent-rollcall/core/adapter"
import { UnreadableInput } from "@agent-rollcall/node"
import { type NumberedEntry, parseEntries } from "@agent-rollcall/node/internal"

// The two ways in which providers pair a request with its response: JSON-RPC's `id`, and a `request_id`.

export function requestIdOf(frame: unknown): unknown {
  if (!isRecord(frame)) return undefined
  if ("method" in frame) return frame.id
  return "request" in frame ? frame.request_id : undefined
}

const isRpcResponse = (frame: object): boolean => !("method" in frame) && ("result" in frame || "error" in frame)

/** The id of the request that this frame answers. */
export function answeredIdOf(frame: unknown): unknown {
  if (!isRecord(frame)) return undefined
  if (isRecord(frame.response)) return frame.response.request_id
  return isRpcResponse(frame) ? frame.id : undefined
}

export function withAnsweredId(frame: unknown, id: unknown): unknown {
  if (!isRecord(frame)) return frame
  return isRecord(frame.response) ? { ...frame, response: { ...frame.response, request_id: id } } : { ...frame, id }
}

/** What a person would call this frame. */
export function frameNameOf(frame: unknown): string {
  if (!isRecord(frame)) return "a line of text"
  const answered = answeredIdOf(frame)
  if (answered !== undefined) return `the answer to ${JSON.stringify(answered)}`
  const name = frame.method ?? (isRecord(frame.request) ? frame.request.subtype : frame.type)
  return typeof name === "string" ? JSON.stringify(name) : "a frame"
}

export interface ScriptStep {
  readonly kind: "inbound" | "outbound"
  readonly frame: unknown
  readonly line: number
}

export interface Exit {
  readonly code: number | null
  readonly signal: string | null
}

/** What one process or socket did. */
export interface Script {
  readonly steps: Array<ScriptStep>
  /** Set if the provider left before the app asked it to. */
  exit?: Exit
}

/** What a client told its adapter, and never sent. */
const isNote = (frame: unknown): boolean => isRecord(frame) && frame.type === "rollcall_note"

function split(entries: ReadonlyArray<NumberedEntry>): Array<Script> {
  const scripts: Array<Script> = []
  const open = new Map<number | undefined, Script>()
  for (const entry of entries) {
    if (entry.kind === "outbound" && isNote(entry.frame)) continue
    let script = open.get(entry.connection)
    if (entry.kind === "inbound" || entry.kind === "outbound") {
      if (script === undefined) scripts.push((script = { steps: [] }))
      open.set(entry.connection, script)
      script.steps.push({ kind: entry.kind, frame: entry.frame, line: entry.line })
    } else if (entry.kind === "end" || entry.kind === "open") {
      if (script && entry.kind === "end" && entry.exit?.wasClosed === false) script.exit = entry.exit
      open.delete(entry.connection)
    }
  }
  return scripts
}

/** One for each connection of the recording, in the order of their first frames. Throws `UnreadableInput`. */
export function scriptsOf(recording: string | Uint8Array): Array<Script> {
  const scripts = split(parseEntries(recording))
  const steps = scripts.flatMap((script) => script.steps)
  if (!steps.some(({ frame }) => isRecord(frame))) throw new UnreadableInput("empty", "The recording has no frames.")
  if (steps.every(({ kind }) => kind === "inbound") && steps.some(({ frame }) => answeredIdOf(frame) !== undefined)) {
    const message =
      "The recording has responses, but not the app's requests. Record both directions, as `rollcall record` does."
    throw new UnreadableInput("unsupported_format", message)
  }
  return scripts
}
