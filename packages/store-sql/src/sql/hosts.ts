// What hosts know of each other: their leases, and the messages between them.

import * as Effect from "effect/Effect"
import { LeaseLost } from "../errors.ts"
import type { Tables } from "../tables.ts"
import type { SqlContext } from "./context.ts"
import { IS_HOSTED, ROOTS_VERSION, versionOf } from "./migrations.ts"
import { escaped, unescaped } from "./texts.ts"
import { namesOf } from "./threads.ts"
import { WATCHED_MS } from "./writes.ts"

const writerOf = ({ id, machine, pid, birth, lease_ms = 0 }: Omit<WriterRow, "expires_at">) => ({
  id: unescaped(id),
  machine: unescaped(machine),
  pid,
  birth: unescaped(birth),
  leaseMs: lease_ms,
})

// A writer holds its lease for as long as its row exists. Only recovery acts on one that has expired.
export const makeLeases = ({
  sql,
  writers,
  holds,
  now,
  run,
  write,
}: SqlContext): Pick<Tables, "join" | "renew" | "writers" | "leave"> => ({
  join: ({ id, machine, pid, birth }, leaseMs) =>
    write(sql`
        INSERT INTO ${writers} (id, machine, pid, birth, expires_at, lease_ms)
        VALUES (${escaped(id)}, ${escaped(machine)}, ${pid}, ${escaped(birth)}, ${now} + ${leaseMs}, ${leaseMs})
        ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at`).pipe(Effect.asVoid),

  renew: (id, leaseMs) =>
    write(sql`UPDATE ${writers} SET expires_at = ${now} + ${leaseMs} WHERE id = ${escaped(id)} RETURNING id`).pipe(
      Effect.flatMap((rows) => (rows.length === 0 ? Effect.fail(new LeaseLost()) : Effect.void)),
    ),

  writers: sql<{ id: string; machine: string; pid: number; birth: string; lease_ms: number; remaining: number }>`
    SELECT id, machine, pid, birth, lease_ms, expires_at - ${now} AS remaining FROM ${writers} ORDER BY id`.pipe(
    Effect.map((rows) => rows.map((row) => ({ ...writerOf(row), hasExpired: row.remaining < 0 }))),
    run,
  ),

  leave: (id) =>
    write(
      Effect.zipRight(
        sql`DELETE FROM ${writers} WHERE id = ${escaped(id)}`,
        sql`DELETE FROM ${holds} WHERE writer_id = ${escaped(id)}`,
      ),
    ).pipe(Effect.asVoid),
})

interface WorkRow {
  readonly names: string
  readonly writer_id: string
  readonly changed_at: number
  readonly watched: number
}

interface WriterRow {
  readonly id: string
  readonly machine: string
  readonly pid: number
  readonly birth: string
  readonly expires_at: number
  /** Version 1 has none. */
  readonly lease_ms?: number
}

export function makeOpenWork(context: SqlContext): Tables["openWork"] {
  const { sql, threads, writers, now, transaction, decode } = context
  const read = Effect.gen(function* () {
    const version = yield* versionOf(context)
    const watched = sql.literal(version > 1 ? "min(watched)" : "0")
    // The first condition is that of an index.
    const isOpen = sql.literal(version >= ROOTS_VERSION ? `${IS_HOSTED} AND busy + tended > 0` : "busy = 1")
    const work = yield* sql<WorkRow & { readonly now: number }>`
      SELECT min(names) AS names, writer_id, max(changed_at) AS changed_at, ${watched} AS watched, ${now} AS now
      FROM ${threads} WHERE ${isOpen} GROUP BY root_id, writer_id ORDER BY min(ordinal)`
    const leases = new Map((yield* sql<WriterRow>`SELECT * FROM ${writers}`).map((row) => [row.id, row]))
    return yield* decode(() =>
      work.map((row) => {
        const { rootId, mount } = namesOf(row.names)
        const lease = leases.get(row.writer_id)
        const renewedAt = lease?.lease_ms ? lease.expires_at - lease.lease_ms : 0
        return {
          rootId: mount?.rootId ?? rootId,
          writer: lease ? { ...writerOf(lease), remainingMs: lease.expires_at - row.now } : null,
          awaitsWatcher: row.watched === 1 && row.changed_at >= row.now - WATCHED_MS,
          seenAt: Math.round(Math.max(row.changed_at, renewedAt)),
        }
      }),
    )
  })
  return transaction("snapshot", read)
}

export const makeMessages = ({
  sql,
  messages,
  now,
  run,
  write,
}: SqlContext): Pick<Tables, "post" | "inbox" | "answer" | "takeAnswer"> => ({
  post: (writerId, { id, body }) =>
    write(sql`
        INSERT INTO ${messages} (id, writer_id, posted_at, body)
        VALUES (${escaped(id)}, ${escaped(writerId)}, ${now}, ${escaped(body)}) ON CONFLICT DO NOTHING`).pipe(
      Effect.asVoid,
    ),

  inbox: (writerId) =>
    sql<{ id: string; body: string }>`
      SELECT id, body FROM ${messages} WHERE writer_id = ${escaped(writerId)} AND answer IS NULL
      ORDER BY posted_at, id`.pipe(
      Effect.map((rows) => rows.map(({ id, body }) => ({ id: unescaped(id), body: unescaped(body) }))),
      run,
    ),

  answer: ({ id, body }) =>
    Effect.asVoid(write(sql`UPDATE ${messages} SET answer = ${escaped(body)} WHERE id = ${escaped(id)}`)),

  takeAnswer: (id, giveUp) =>
    Effect.gen(function* () {
      const [row] = yield* run(sql<{ answer: string | null }>`SELECT answer FROM ${messages} WHERE id = ${escaped(id)}`)
      const answer = row?.answer ?? null
      if (answer !== null || giveUp) yield* write(sql`DELETE FROM ${messages} WHERE id = ${escaped(id)}`)
      return answer === null ? undefined : unescaped(answer)
    }),
})
