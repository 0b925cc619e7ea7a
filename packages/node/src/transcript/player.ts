import type { Adapter, AttachOptions, Connection, FrameTag, Rollcall, TappedConnection } from "@agent-rollcall/core"
import { isRecord, messageOf } from "@agent-rollcall/core/adapter"
import { accountForSpawns, type InternalAttachOptions, replayVerdict } from "@agent-rollcall/core/internal"
import type { TranscriptsByPrefix } from "./again.ts"
import { recognises } from "./detect.ts"
import { entryOf, type RecordingEntry, unwrap } from "./entries.ts"

export interface Player {
  readonly provider: string
  /** Gives the tag of an inbound frame. */
  readonly playEntry: (entry: RecordingEntry, line: number) => FrameTag | undefined
  /** `text` is null for a line past the limit. */
  readonly play: (text: string | null, line: number) => void
  /** Ends each connection as lost, unless the recording showed its end. */
  readonly end: () => void
  /** In place of `end`, for an input whose connections stay open. */
  readonly leaveOpen: () => void
}

export interface PlayerOptions {
  readonly adapter: Adapter
  /** For a recording with connections to other providers, and to notice their frames. */
  readonly adapters?: ReadonlyArray<Adapter> | undefined
  /** Whether the lines are known to have an envelope. */
  readonly enveloped?: boolean | undefined
  /** These beat what was recorded. */
  readonly attach?: Pick<AttachOptions, "prefix" | "rootId"> | undefined
  readonly mark?: InternalAttachOptions["mark"]
  readonly transcripts?: TranscriptsByPrefix | undefined
}

/** Gives the lines of a recording to its connections. */
export function createPlayer(rollcall: Rollcall, options: PlayerOptions): Player {
  const { adapter, adapters = [], mark } = options
  let { enveloped = false } = options
  let unnoticed = adapters.filter((other) => other !== adapter)
  let recordedAt: number | undefined
  let parsed: unknown
  const connections = new Map<number | undefined, Connection>()

  function open(key: number | undefined, { provider, prefix, rootId }: TappedConnection): Connection {
    const own = adapters.find(({ name }) => name === provider) ?? adapter
    unnoticed = unnoticed.filter((other) => other !== own)
    connections.get(key)?.end("connection_lost")
    const named = { ...(prefix !== undefined && { prefix }), ...(rootId !== undefined && { rootId }) }
    const hooks: InternalAttachOptions = { time: () => recordedAt, onParsed: (value) => (parsed = value), mark }
    const transcriptSource = options.transcripts?.(options.attach?.prefix ?? prefix)
    const opened = rollcall.attach(own, { ...named, ...options.attach, ...hooks, transcriptSource })
    connections.set(key, opened)
    return opened
  }

  // Lines after an exit belong to the next process.
  const connection = (key?: number) => connections.get(key) ?? open(key, {})

  // An adapter passes what it does not know in silence, which would hide half of two concatenated recordings.
  function noticeOtherProvider(frame: unknown, line: number, key?: number): void {
    const other = isRecord(frame) ? unnoticed.find((candidate) => recognises(candidate, frame)) : undefined
    if (other === undefined) return
    unnoticed = unnoticed.filter((candidate) => candidate !== other)
    const message = `Frames from ${other.name} are ignored, because this input is read as ${adapter.name}.`
    connection(key).warn("invalid_frame", message, line)
  }

  function playEntry(entry: RecordingEntry, line: number): FrameTag | undefined {
    const key = entry.connection
    recordedAt = entry.at
    switch (entry.kind) {
      case "inbound": {
        const tag = connection(key).push(entry.frame, line)
        if (tag.owner === "connection") noticeOtherProvider(entry.frame, line, key)
        return tag
      }
      case "outbound":
        return void connection(key).sent(entry.frame, line)
      case "open":
        return void open(key, entry)
      case "root":
        return void connection(key).declareRoot(entry.threadId, options.attach?.rootId ?? entry.rootId)
      case "signals":
        try {
          connection(key).signal(entry.signals)
          return void (entry.stop && replayVerdict(connection(key), entry.stop, line))
        } catch (error) {
          return void connection(key).warn("invalid_frame", `These signals are skipped: ${messageOf(error)}`, line)
        }
      case "invalid":
        return void connection(key).warn(entry.code, entry.message, line)
      case "end":
        connections.get(key)?.end(entry.cause, { detail: entry.detail })
        return void connections.delete(key)
      case "header":
        return undefined
    }
  }

  function play(text: string | null, line: number): void {
    if (enveloped || text === null) return void playEntry(entryOf(text, rollcall.limits.lineBytes), line)
    parsed = undefined
    // As text, so that the adapter can skim a delta without parsing it.
    if (connection().push(text, line).owner !== "connection") return
    // What the adapter skims is a frame of its own, and so has no envelope.
    const value: unknown = parsed
    if (!isRecord(value)) return
    const entry = unwrap(value)
    if (entry === undefined) return noticeOtherProvider(value, line)
    enveloped = true
    playEntry(entry, line)
  }

  return {
    provider: adapter.name,
    play,
    playEntry,
    end: () => connections.forEach((each) => each.end()),
    leaveOpen: () => connections.forEach((each) => accountForSpawns(each, "all")),
  }
}
