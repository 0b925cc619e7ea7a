import type { Subagent, SubagentEvent } from "@agent-rollcall/core"
import { type Batch, BLANK_PANEL, type ThreadRow } from "@agent-rollcall/core/internal"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { onTestFinished } from "vitest"
import { type OpenOptions, openTables } from "../../src/sql/open.ts"
import type { Tables } from "../../src/tables.ts"

export const run = Effect.runPromise
export const failure = <A, E>(effect: Effect.Effect<A, E>) => run(Effect.flip(effect))
export const refusal = (options: OpenOptions) => failure(Effect.scoped(openTables(options)))

export async function open(options: OpenOptions): Promise<Tables> {
  const scope = await run(Scope.make())
  onTestFinished(() => run(Scope.close(scope, Exit.void)))
  return run(Scope.extend(openTables(options), scope))
}

export const writer = (id: string) => ({ id, machine: "machine", pid: 1, birth: "birth" })

export async function openAs(id: string, options: OpenOptions): Promise<Tables> {
  const tables = await open(options)
  await run(tables.join(writer(id), 60_000))
  return tables
}

const tokens = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 }

/** The lifecycle state of a thread at work, as version 1 stores it. */
const working = {
  life: {
    phase: "working",
    run: 1,
    key: null,
    earlierKeys: [],
    rootTurnId: null,
    end: null,
    held: null,
    grace: null,
    hasLingered: false,
    isStopAsked: false,
    result: null,
    draft: null,
    error: null,
    startedAt: 1000,
    endedAt: null,
    noticedAt: 1000,
  },
  work: {
    activity: null,
    openCalls: [],
    waits: [],
    flagged: null,
    callsSeen: 0,
    callsReported: 0,
    abandoned: { toolCalls: [], requests: [] },
  },
  spend: {
    total: null,
    inherited: tokens,
    sumOfCalls: tokens,
    calls: [],
    forgottenUntil: null,
    steps: 0,
    isCurrent: false,
    gap: null,
  },
  details: { name: null, nickname: null, role: null, model: null, prompt: null, spawnCallId: null },
  contextTokens: null,
  seen: [],
}

export const child = (id: string, fields: Partial<Subagent> = {}): Subagent => ({
  id,
  parentId: null,
  rootId: "root",
  provider: "codex",
  origin: "provider",
  status: "running",
  waitingOn: null,
  cause: null,
  inferred: false,
  run: 1,
  name: null,
  nickname: null,
  role: null,
  model: null,
  prompt: null,
  spawnCallId: null,
  rootTurnId: null,
  activity: null,
  result: null,
  error: null,
  usage: { ...tokens, complete: false, incompleteReason: "still_open" },
  contextTokens: null,
  steps: 0,
  toolCalls: 0,
  startedAt: 1000,
  endedAt: null,
  truncated: [],
  ...BLANK_PANEL,
  ...fields,
})

export const rowOf = (record: Subagent): ThreadRow => ({
  provider: record.provider,
  prefix: "",
  id: record.id,
  rootId: record.rootId,
  record,
  isBusy: record.status === "running",
  state: JSON.stringify({ parentId: record.parentId ?? record.rootId, thread: working }),
})

export const batchOf = (...records: Array<Subagent>): Batch => ({
  events: records.map((subagent) => ({ type: "started", at: 1000, subagent })),
  rows: records.map(rowOf),
})

export const logOf = async (tables: Tables) => (await run(tables.eventsAfter(0, { limit: 100_000 }))).events

export const fold = (events: ReadonlyArray<SubagentEvent>) => [
  ...new Map(events.map(({ subagent }) => [subagent.id, subagent])).values(),
]
