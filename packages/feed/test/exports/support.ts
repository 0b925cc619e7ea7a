import { verifyEvents } from "@ag-ui/client"
import { EventSchemas } from "@ag-ui/core/schemas"
import { from, lastValueFrom, toArray } from "rxjs"
import { expect } from "vitest"

export const RUN_STARTED = { type: "RUN_STARTED", threadId: "thread", runId: "run" }
export const RUN_FINISHED = { ...RUN_STARTED, type: "RUN_FINISHED" }

/** The verifier accepts a stream with no end, so the end is checked here. At RUN_FINISHED nothing may be active. */
export async function verifyAgUi(events) {
  expect(events.at(-1)).toBe(RUN_FINISHED)
  for (const event of events) expect(EventSchemas.parse(event)).toEqual(event)
  expect(await lastValueFrom(from(events).pipe(verifyEvents(false), toArray()))).toHaveLength(events.length)
}

export const spent = (inputTokens: number) => ({ inputTokens, cachedInputTokens: 0, outputTokens: 0, complete: false })

export const COMPLETED = { status: "completed", cause: "reported", inferred: false }
export const IDLE = { status: "completed", cause: "idle", inferred: true }
export const FAILED = { status: "failed", cause: "reported", inferred: false, error: "secret error" }
export const RUNNING = { status: "running", cause: null, inferred: false, waitingOn: null, result: null, error: null }

const NULLS = "parentId name nickname role model prompt spawnCallId costUsd startedAt endedAt".split(" ")
const BLANK = { ...Object.fromEntries(NULLS.map((name) => [name, null])), ...RUNNING }

/** Changes a child's record, and gives the event of that change. Event number n is at n seconds. */
export function script(onEvent) {
  const records = new Map()
  let seq = 0
  return (id: string, changes = {}) => {
    const before = records.get(id)
    const first = { ...BLANK, id, rootId: "root", provider: "codex", run: 1, usage: spent(0) }
    const subagent = { ...(before ?? first), ...changes }
    records.set(id, subagent)
    const [wasOpen, isOpen] = [before?.cause === null, subagent.cause === null]
    const event = {
      seq: ++seq,
      at: seq * 1000,
      type: wasOpen === isOpen ? "updated" : isOpen ? "started" : "ended",
      subagent,
    }
    onEvent(event)
    return event
  }
}
