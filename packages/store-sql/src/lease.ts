// This host's lease, and the recovery of the children of hosts that have none.

import { randomUUID } from "node:crypto"
import { readFileSync, readlinkSync } from "node:fs"
import { hostname, uptime } from "node:os"
import type { Subagent } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Database } from "./database.ts"
import type { StoreError } from "./errors.ts"
import type { Health } from "./health.ts"
import type { Leased, OpenWork, Query, Tables, Writer } from "./tables.ts"
import { pause } from "./timing.ts"

function orNull<A>(read: () => A): A | null {
  try {
    return read()
  } catch {
    return null
  }
}

/** The state and the start time of a process, where /proc tells them. */
function statOf(pid: number): { readonly state: string; readonly birth: string } | null {
  const stat = orNull(() => readFileSync(`/proc/${pid}/stat`, "utf8"))
  // The fields follow the command's name, which may itself hold spaces and brackets.
  const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ") ?? []
  const [state, birth] = [fields[0], fields[19]]
  return state === undefined || birth === undefined ? null : { state, birth }
}

function identifyMachine(): string {
  if (process.platform !== "linux") {
    const bootMinute = Math.round((Date.now() / 1000 - uptime()) / 60)
    return `${hostname()} ${bootMinute}`
  }
  const boot = orNull(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim())
  const [pids, time] = ["pid", "time"].map((kind) => orNull(() => readlinkSync(`/proc/self/ns/${kind}`)))
  const isOwnProc = orNull(() => readlinkSync("/proc/self")) === String(process.pid)
  // Start times are relative to the time namespace.
  return boot && pids && isOwnProc ? `${hostname()} ${boot} ${pids} ${time ?? ""}` : randomUUID()
}

export const newWriter = (): Writer => ({
  id: randomUUID(),
  machine: identifyMachine(),
  pid: process.pid,
  birth: statOf(process.pid)?.birth ?? "",
})

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return !(error instanceof Error && "code" in error && error.code === "ESRCH")
  }
}

export function isKnownDead(other: Writer, self: Writer): boolean {
  if (other.machine !== self.machine) return false
  const stat = statOf(other.pid)
  if (stat === null) return !exists(other.pid)
  const isZombie = stat.state === "Z" || stat.state === "X"
  return isZombie || (other.birth !== "" && other.birth !== stat.birth)
}

const RENEWALS_PER_LEASE = 3
const LONGEST_RENEWAL_GAP_MS = 2000
const LONGEST_RECOVERY_GAP_MS = 5000
const ANSWER_MS = 2000
/** A renewal that failed is tried again so many times in the usual gap. */
const TRIES_PER_GAP = 8
/** More than a whole gap, so that no outage shorter than a lease costs a host its own. */
const LAST_CHANCES = TRIES_PER_GAP + 3

const renewalGapOf = (leaseMs: number): number => Math.min(leaseMs / RENEWALS_PER_LEASE, LONGEST_RENEWAL_GAP_MS)
const retryGapOf = (leaseMs: number): number => renewalGapOf(leaseMs) / TRIES_PER_GAP

/** As recovery would judge, for one who only reads. A root in which some live host still works is not among them. */
export function hostlessRoots(work: ReadonlyArray<OpenWork>, self: Writer) {
  const isGone = ({ writer }: OpenWork): boolean =>
    writer === null || writer.remainingMs < -LAST_CHANCES * retryGapOf(writer.leaseMs) || isKnownDead(writer, self)
  const lastSeen = new Map<string, number>()
  const hosted = new Set<string>()
  for (const each of work) {
    if (!isGone(each)) hosted.add(each.rootId)
    else if (!each.awaitsWatcher) lastSeen.set(each.rootId, Math.max(each.seenAt, lastSeen.get(each.rootId) ?? 0))
  }
  return [...lastSeen].flatMap(([rootId, lastSeenAt]) => (hosted.has(rootId) ? [] : { rootId, lastSeenAt }))
}

export interface Lease {
  readonly writer: Writer
  readonly recover: Query<ReadonlyArray<Subagent>>
}

export interface LeaseOptions {
  readonly leaseMs: number
  readonly now: () => number
  /** Whether to recover unasked. */
  readonly recovers: boolean
  /** Recovery has added to the log. */
  readonly onRecovered: () => void
}

export function holdLease(
  database: Database,
  health: Health,
  { leaseMs, now, recovers, onRecovered }: LeaseOptions,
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
    yield* health.every(renewalGapOf(leaseMs), database.once(renew, ANSWER_MS), retryGapOf(leaseMs))

    /**
     * A lease may have run out only because the database was away. So its holder is given several chances to renew,
     * each after this host has itself been able to.
     */
    const stillSilent = (ask: Database["once"], writers: ReadonlyArray<Leased>): Query<ReadonlyArray<string>> =>
      Effect.gen(function* () {
        let silent = writers.filter((other) => other.hasExpired && other.id !== writer.id)
        for (let chance = 0; chance < LAST_CHANCES && silent.length > 0; chance++) {
          yield* ask(renew)
          yield* pause(retryGapOf(Math.max(...silent.map((other) => other.leaseMs))))
          const ids = new Set(silent.map(({ id }) => id))
          silent = (yield* ask((tables) => tables.writers)).filter(({ id, hasExpired }) => hasExpired && ids.has(id))
        }
        return silent.map(({ id }) => id)
      })

    const recover = (ask: Database["once"]) =>
      Effect.gen(function* () {
        const writers = yield* ask((tables) => tables.writers)
        const dead = writers.filter((other) => isKnownDead(other, writer)).map(({ id }) => id)
        const silent = yield* stillSilent(
          ask,
          writers.filter(({ id }) => !dead.includes(id)),
        )
        const closed = yield* ask((tables) => tables.recover({ dead, silent, at: now() }))
        if (closed.length > 0) onRecovered()
        return closed
      })
    // What kept this host from renewing may have kept the others too, so they get a lease's time to come back.
    const isSteady = () => performance.now() - renewedAt <= 2 * period && performance.now() - steadySince >= leaseMs
    if (recovers)
      yield* health.every(Math.min(period, LONGEST_RECOVERY_GAP_MS), Effect.when(recover(database.once), isSteady))

    return { writer, recover: recover(database.patiently) }
  })
}
