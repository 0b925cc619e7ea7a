// Where the details get what a child said and did: its transcript, or the server's items where that has nothing.

import { isOpen, type Item, type Subagent, type Thought, type TranscriptGap } from "@agent-rollcall/core"
import { useEffect, useMemo, useRef, useState } from "preact/hooks"
import type { ChildItems, Draft, LiveTranscript, PanelClient, PanelState } from "../../client/api.ts"
import { Remembered } from "../remembered.ts"
import { messageOf } from "./hooks.ts"

const ITEMS_REFRESH_MS = 1000
/** A held arrow key asks for nothing about the rows that it passes. */
const DELAY_MS = 60
/** Text comes in many small pieces. */
const REDRAW_MS = 100
const MOST_REMEMBERED = 200
const REMEMBERED_LENGTH = 32_000_000

export type Line = (Item | Thought) & { readonly run: number }

export interface Reading {
  readonly lines: ReadonlyArray<Line>
  /** How many lines came before these, and were let go. */
  readonly dropped: number
  readonly drafts: ReadonlyArray<Draft>
  /** What a person should know of what is missing. */
  readonly note: string | null
}

function useTranscript(client: PanelClient, id: string, isWanted: boolean) {
  const [transcript, setTranscript] = useState<LiveTranscript>()
  useEffect(() => {
    if (!isWanted) return
    let latest: LiveTranscript | undefined
    let redraw: number | undefined
    let unwatch: (() => void) | undefined
    const take = (next: LiveTranscript) => {
      latest = next
      redraw ??= window.setTimeout(() => {
        redraw = undefined
        setTranscript(latest)
      }, REDRAW_MS)
    }
    const delay = setTimeout(() => (unwatch = client.watch(id, take)), DELAY_MS)
    return () => {
      clearTimeout(delay)
      clearTimeout(redraw)
      unwatch?.()
    }
  }, [client, id, isWanted])
  return transcript
}

/** They are read again while the child works, and when `version` changes. */
function useItems(client: PanelClient, id: string, isWanted: boolean, isWorking: boolean, version: unknown) {
  const [state, setState] = useState<{ readonly kept?: ChildItems; readonly error?: string }>({})
  useEffect(() => {
    if (!isWanted) return
    let isCurrent = true
    const read = async () => {
      const next = await client.items(id).then(
        (kept) => ({ kept }),
        (error) => ({ error: messageOf(error) }),
      )
      if (!isCurrent) return
      setState(({ kept }) => ({ kept, ...next }))
      if (isWorking) timer = setTimeout(read, ITEMS_REFRESH_MS)
    }
    let timer = setTimeout(read, DELAY_MS)
    return () => {
      isCurrent = false
      clearTimeout(timer)
    }
  }, [client, id, isWanted, isWorking, version])
  return state
}

const WHY_EMPTY = {
  still_open: "Nothing that it said or did has reached this page so far.",
  not_kept: "No transcript of it was kept.",
  partly_kept: "Its transcript was too long to keep.",
  partly_reported: "Either it said and did nothing, or its agent did not pass that on.",
  end_not_seen: "It finished no message or tool call while it was in sight.",
  reordered: "Loading…",
} satisfies Record<TranscriptGap, string>

const WHY_PARTIAL = {
  still_open: null,
  not_kept: "No transcript of it was kept, so this is only what came while it was selected.",
  partly_kept: "Only a part of its transcript was kept.",
  partly_reported: "Its agent may not have passed on all of this.",
  end_not_seen: "Its end was not seen, so it may have said more.",
  reordered: null,
} satisfies Record<TranscriptGap, string | null>

function noteOn({ items, drafts, incompleteReason }: LiveTranscript): string | null {
  if (items.length + drafts.length > 0) return incompleteReason && WHY_PARTIAL[incompleteReason]
  return incompleteReason ? WHY_EMPTY[incompleteReason] : "It said and did nothing."
}

const keyOf = ({ kind, id }: Line) => `${kind} ${id}`

/** The server's items, and then what the transcript has heard since they were read. */
function joined({ items }: ChildItems, heard: ReadonlyArray<Line>): ReadonlyArray<Line> {
  const lines: Array<Line> = items.map(({ item, run }) => ({ ...item, run }))
  const places = new Map(lines.map((line, place) => [keyOf(line), place]))
  const before = new Map<number, Array<Line>>()
  let unplaced: Array<Line> = []
  // Items have no thoughts, so each goes in ahead of the item that it led to.
  for (const line of heard) {
    const place = places.get(keyOf(line))
    if (place === undefined) unplaced.push(line)
    else {
      before.set(place, unplaced)
      unplaced = []
    }
  }
  return [...lines.flatMap((line, place) => [...(before.get(place) ?? []), line]), ...unplaced]
}

const NOTHING: ReadonlyArray<never> = []

/** `isRead` is false while the note only says why there is nothing to show yet. */
function useServerReading(client: PanelClient, state: PanelState, subagent: Subagent) {
  const { status, hasTranscripts, hasEnded } = state
  const { id, waitingOn } = subagent
  const isLive = status === "live"
  const canRead = isLive || status === "closed"
  const isWorking = isLive && isOpen(subagent.status)

  const transcript = useTranscript(client, id, hasTranscripts)
  const wasRead = transcript !== undefined && (transcript.isCurrent || transcript.items.length > 0)
  const lacksStart = wasRead
    ? transcript.incompleteReason === "not_kept"
    : !hasTranscripts || Boolean(transcript?.error)
  // A transcript has no requests.
  const isAsking = waitingOn === "approval" || waitingOn === "input"
  // The last words of an ended child can come after its end, with a new record.
  const { kept, error } = useItems(client, id, canRead && (lacksStart || isAsking), isWorking, isWorking || subagent)
  const items = lacksStart && kept && kept.items.length + kept.dropped > 0 ? kept : undefined

  const heard = transcript?.items ?? NOTHING
  const request = isAsking ? kept?.items.findLast(({ item }) => item.kind === "request") : undefined
  const lines = useMemo(
    () => (items ? joined(items, heard) : request ? [...heard, { ...request.item, run: request.run }] : heard),
    [items, heard, request],
  )

  function note(): string | null {
    if (items) return null
    const failure = hasTranscripts ? transcript?.error : error
    if (canRead && failure) return `This could not be read: ${failure}`
    if (wasRead && (!lacksStart || kept || !canRead)) return noteOn(transcript)
    if (kept && !hasTranscripts) return `The server has kept nothing that it said or did${isWorking ? " so far" : ""}.`
    if (canRead) return "Loading…"
    return hasEnded
      ? "The server has ended, so this can no longer be read."
      : "This can be read once the server is back."
  }

  const reading = { lines, dropped: items?.dropped ?? 0, drafts: transcript?.drafts ?? NOTHING, note: note() }
  const isRead =
    items !== undefined || (hasTranscripts ? wasRead && !lacksStart : kept !== undefined) || heard.length > 0
  return { reading, isRead, canRead }
}

interface LastReading {
  readonly reading: Reading
  /** The run after whose end it was read. Null if the child was at work. */
  readonly endedRun: number | null
}

const remembered = new Remembered<LastReading>(MOST_REMEMBERED, REMEMBERED_LENGTH)

/** While the server is away, this gives what was last read of the child. */
export function useReading(client: PanelClient, state: PanelState, subagent: Subagent): Reading {
  const { reading, isRead, canRead } = useServerReading(client, state, subagent)
  // Another server on this port may use the same id.
  const key = `${subagent.startedAt} ${subagent.id}`
  const endedRun = isOpen(subagent.status) ? null : subagent.run
  const last = useRef(remembered.get(key))
  if (isRead) last.current = { reading: { ...reading, drafts: NOTHING }, endedRun }
  useEffect(() => () => last.current && remembered.set(key, last.current), [key])
  if (isRead || canRead || last.current === undefined) return reading
  if (endedRun !== null && endedRun === last.current.endedRun) return last.current.reading
  if (last.current.reading.lines.length === 0) return reading
  return {
    ...last.current.reading,
    note: "This was read while it was still at work, so it may have said and done more.",
  }
}
