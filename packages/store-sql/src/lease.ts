// This host's lease, and the recovery of the children of hosts that have none.

import type { Subagent } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Database, Query } from "./database.ts"
import type { StoreError } from "./errors.ts"
import type { Health } from "./health.ts"
import { isKnownDead, newWriter } from "./liveness.ts"
import type { Tables, Writer } from "./tables.ts"

const RENEWALS_PER_LEASE = 3
const LONGEST_RECOVERY_GAP_MS = 5000
const ANSWER_MS = 2000

export interface Lease {
  readonly writer: Writer
  readonly recover: Query<ReadonlyArray<Subagent>>
}

export interface LeaseOptions {
  readonly leaseMs: number
  readonly now: () => number
  /** Recovery has added to the log. */
  readonly onRecovered: () => void
}

export function holdLease(
  database: Database,
  health: Health,
  { leaseMs, now, onRecovered }: LeaseOptions,
): Effect.Effect<Lease, StoreError, Scope.Scope> {
  return Effect.gen(function* () {
    const writer = newWriter()
    const period = leaseMs / RENEWALS_PER_LEASE
    // If the database cannot be told, the lease runs out by itself.
    yield* Effect.addFinalizer(() => Effect.ignore(database.once((tables) => tables.leave(writer.id), ANSWER_MS)))
    yield* database.patiently((tables) => tables.join(writer, leaseMs))

    let renewedAt = performance.now()
    let steadySince = -Infinity
    const renew = (tables: Tables) =>
      Effect.map(tables.renew(writer.id, leaseMs), () => {
        if (performance.now() - renewedAt > 2 * period) steadySince = performance.now()
        renewedAt = performance.now()
      })
    yield* health.every(period, database.once(renew, Math.max(Math.ceil(period), ANSWER_MS)))

    const recover = (tables: Tables) =>
      tables.writers.pipe(
        Effect.map((writers) => writers.filter((other) => isKnownDead(other, writer)).map(({ id }) => id)),
        Effect.flatMap((dead) => tables.recover({ dead, except: writer.id, at: now() })),
        Effect.tap((closed) => closed.length > 0 && onRecovered()),
      )
    // What kept this host from renewing may have kept the others too, so they get a lease's time to come back.
    const isSteady = () => performance.now() - renewedAt <= 2 * period && performance.now() - steadySince >= leaseMs
    yield* health.every(Math.min(period, LONGEST_RECOVERY_GAP_MS), Effect.when(database.once(recover), isSteady))

    return { writer, recover: database.patiently(recover) }
  })
}
