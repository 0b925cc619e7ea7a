// A thread as a row of its table, and back.

import { isOpen, type Subagent } from "@agent-rollcall/core"
import type { ThreadKey, ThreadRow } from "@agent-rollcall/core/internal"
import type { Values } from "./database.ts"
import { keyOf } from "./text.ts"

export interface StoredThread {
  readonly ordinal: number
  readonly busy: number
  readonly names: string
  readonly record: string | null
  readonly state: string
}

export const STORED_THREAD = "ordinal, busy, names, record, state"

export const threadKeyOf = ({ provider, prefix, id }: ThreadKey): string =>
  keyOf(`${provider.length}:${prefix.length}:${provider}:${prefix}:${id}`)

export function namesOf(stored: string): ThreadKey & { readonly rootId: string } {
  const [provider, prefix, id, rootId]: [string, string, string, string] = JSON.parse(stored)
  return { provider, prefix, id, rootId }
}

export const threadOf = ({ names, record, busy, state }: StoredThread): ThreadRow => ({
  ...namesOf(names),
  record: record === null ? null : JSON.parse(record),
  isBusy: busy === 1,
  state,
})

/** `logged` is the record in the thread's last event of this batch, if it has one. */
export function valuesOf(
  row: ThreadRow,
  logged: { readonly record: Subagent; readonly json: string } | undefined,
  stamp: { readonly ordinal: number; readonly now: number; readonly writerId: string },
): Values {
  return [
    stamp.ordinal,
    threadKeyOf(row),
    keyOf(row.rootId),
    row.record && keyOf(row.record.id),
    keyOf(row.provider),
    logged?.record.status ?? null,
    logged?.record.startedAt ?? null,
    stamp.now,
    row.isBusy || (logged !== undefined && isOpen(logged.record.status)) ? 1 : 0,
    stamp.writerId,
    JSON.stringify([row.provider, row.prefix, row.id, row.rootId]),
    logged?.json ?? (row.record && JSON.stringify(row.record)),
    row.state,
  ]
}

/** Only an event changes a record, so the records are the folded log. An open record is always busy. */
export const upsertThreads = (prefix: string) => (values: string) =>
  `
  INSERT INTO ${prefix}threads AS stored (
    ordinal, thread_key, root_id, subagent_id, provider, status, started_at, changed_at, busy, writer_id, names, record, state
  ) VALUES ${values}
  ON CONFLICT (thread_key) DO UPDATE SET
    changed_at = excluded.changed_at,
    writer_id = excluded.writer_id,
    state = excluded.state,
    status = coalesce(excluded.status, stored.status),
    ${["root_id", "subagent_id", "names", "started_at", "record"].map(followingLog).join()},
    busy = CASE
      WHEN coalesce(excluded.status, stored.status) IN ('pending', 'running', 'waiting') THEN 1 ELSE excluded.busy
    END`

const followingLog = (column: string): string =>
  `${column} = CASE WHEN excluded.status IS NULL AND stored.status IS NOT NULL THEN stored.${column} ELSE excluded.${column} END`
