import type { Connection, Rollcall } from "../api.ts"
import type { Adapter } from "../translation.ts"
import type { Detected } from "./detect.ts"
import { type Entry, unwrap } from "./envelope.ts"
import { type JsonObject, parseObject } from "./json.ts"

export interface Player {
  readonly provider: string
  /** `text` is null for a line past the limit. */
  readonly play: (text: string | null, line: number) => void
  /** Ends the connection as lost, unless the recording showed the provider's exit. */
  readonly end: () => void
}

/** Gives the lines of a recording to a connection. `adapters` serve only to notice another provider's frames. */
export function createPlayer(rollcall: Rollcall, detected: Detected, adapters: ReadonlyArray<Adapter>): Player {
  const { adapter } = detected
  let { enveloped } = detected
  let unnoticed = adapters.filter((other) => other !== adapter)
  let current: Connection | undefined

  // Lines after an exit belong to the next process.
  const connection = () => (current ??= rollcall.attach(adapter, { time: "wire" }))

  // An adapter passes what it does not know in silence, which would hide half of two concatenated recordings.
  function noticeOtherProvider(frame: JsonObject, line: number): void {
    const other = unnoticed.find((candidate) => candidate.detect(frame))
    if (other === undefined) return
    unnoticed = unnoticed.filter((candidate) => candidate !== other)
    const message = `Frames from ${other.name} are ignored, because this input is read as ${adapter.name}.`
    connection().report("invalid_frame", message, line)
  }

  function playEntry(entry: Entry, line: number): void {
    switch (entry.kind) {
      case "inbound":
        connection().push(entry.frame, line)
        return noticeOtherProvider(entry.frame, line)
      case "outbound":
        return connection().sent(entry.frame, line)
      case "invalid":
        return connection().report("invalid_frame", entry.message, line)
      case "exit":
        current?.end("process_exited")
        current = undefined
        return
      case "header":
        return
    }
  }

  function play(text: string | null, line: number): void {
    if (text === null) {
      const message = `The line is longer than the limit of ${rollcall.limits.lineBytes} bytes, and was skipped.`
      return connection().report("line_too_long", message, line)
    }
    if (enveloped) {
      const value = parseObject(text)
      if (value) playEntry(unwrap(value) ?? { kind: "inbound", frame: value }, line)
      else connection().push(text, line) // which says what is wrong with it
      return
    }
    // As text, so that the adapter can skim a delta without parsing it.
    if (connection().push(text, line).owner !== "connection") return
    const value = parseObject(text)
    if (value === undefined) return
    const entry = unwrap(value)
    if (entry === undefined) return noticeOtherProvider(value, line)
    enveloped = true
    playEntry(entry, line)
  }

  return { provider: adapter.name, play, end: () => current?.end("connection_lost") }
}
