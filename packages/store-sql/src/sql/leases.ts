import * as Effect from "effect/Effect"
import { LeaseLost } from "../errors.ts"
import type { Tables } from "../tables.ts"
import type { Database } from "./database.ts"
import { escaped, unescaped } from "./text.ts"

// A writer holds its lease for as long as its row exists. Only recovery acts on one that has expired.
export const makeLeases = ({
  sql,
  writers,
  holds,
  now,
  run,
  write,
}: Database): Pick<Tables, "join" | "renew" | "writers" | "leave"> => ({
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
    Effect.map((rows) =>
      rows.map(({ id, machine, pid, birth, lease_ms, remaining }) => ({
        id: unescaped(id),
        machine: unescaped(machine),
        pid,
        birth: unescaped(birth),
        leaseMs: lease_ms,
        hasExpired: remaining < 0,
      })),
    ),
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
