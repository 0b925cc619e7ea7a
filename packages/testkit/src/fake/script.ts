import { UnreadableInput } from "@agent-rollcall/node"
import { isRecord } from "@agent-rollcall/core/adapter"
import { type NumberedEntry, parseEntries } from "@agent-rollcall/node/internal"
import { answeredIdOf } from "./requests.ts"

export interface Step {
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
  readonly steps: Array<Step>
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
