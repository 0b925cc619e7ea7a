// One Stop over every host that works in a tree.

import { isOpen, type Rollcall, type StopOptions, StopRefused, type StopResult, UnknownId } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Fiber from "effect/Fiber"
import { type Database, type Query, silence } from "./database.ts"
import { askHost, COURTESY_MS, type Reply, stopHere } from "./mailbox.ts"
import type { Tables, Writer } from "./tables.ts"
import { pause, within } from "./timing.ts"

/** For the way there and back, on top of the owner's own deadline. */
const POST_MS = 1000
/** How long a Stop of this host's own work waits to learn whether other hosts share it. */
const OWNERS_MS = 1000

const openUnder = (tables: Tables, id: string, { turnId }: StopOptions): Query<ReadonlyArray<string>> =>
  Effect.gen(function* () {
    const child = yield* tables.get(id)
    const { subagents } = yield* tables.view(child?.rootId ?? id)
    const tree = new Set([child === undefined ? null : id])
    for (const subagent of subagents) if (tree.has(subagent.parentId)) tree.add(subagent.id)
    return subagents
      .filter((each) => tree.has(each.id) && isOpen(each.status) && (turnId ?? each.rootTurnId) === each.rootTurnId)
      .map((each) => each.id)
  })

/** A root may work on several hosts, so one host's doubt beats another's word. */
function merge(results: ReadonlyArray<StopResult>): StopResult {
  const doubts = new Map(results.flatMap((result) => result.unconfirmed).map((doubt) => [doubt.id, doubt]))
  const confirmed = new Set(results.flatMap((result) => result.confirmed))
  return { confirmed: [...confirmed].filter((id) => !doubts.has(id)), unconfirmed: [...doubts.values()] }
}

interface Here {
  readonly database: Database
  readonly writer: Writer
  readonly rollcall: Rollcall
  readonly isMounted: (rootId: string) => boolean
}

/** Asks each other host that owns a part of the tree. A Stop that has ended here waits only so long to learn who. */
function askOthers(
  { database, writer, rollcall: { limits } }: Here,
  treeId: string,
  request: StopOptions & { readonly id: string },
  stopping: Fiber.Fiber<Reply>,
) {
  return Effect.gen(function* () {
    const impatience = Effect.zipRight(pause(OWNERS_MS), Fiber.join(stopping)).pipe(
      Effect.flatMap(({ type }) => (type === "stopped" ? Effect.fail(silence(OWNERS_MS)) : Effect.never)),
    )
    const owners = yield* Effect.raceFirst(
      database.patiently((tables) => tables.ownersOf(treeId), limits.stopOneMs),
      impatience,
    )
    const ask = (hostId: string) => askHost(database, { self: writer, hostId, ms: limits.stopAllMs + POST_MS }, request)
    const others = owners?.filter((owner) => owner !== writer.id) ?? []
    return { owners, replies: yield* Effect.forEach(others, ask, { concurrency: "unbounded" }) }
  })
}

export function stopEverywhere(
  host: Here,
  given: string,
  options: StopOptions = {},
): Effect.Effect<StopResult, UnknownId | StopRefused> {
  const { database, writer, rollcall } = host
  const { scope } = options
  // A child of this host's may have been renamed, or be about to be, while another root's has its id in the store.
  const { id, rootId: treeId } = rollcall.get(given) ?? { id: given, rootId: given }

  return Effect.gen(function* () {
    if (![undefined, "tree", "turn"].includes(scope)) {
      throw new TypeError(`The scope of a Stop is "tree" or "turn", not ${JSON.stringify(scope)}.`)
    }
    // What runs here is stopped at once, also while the database is away.
    const stopping = yield* Effect.fork(stopHere(rollcall, id, options))
    // A thread that does a subagent's work has all its own children on its own connection.
    const isAllHere = host.isMounted(id) && !options.includeAppOwned
    const elsewhere = yield* Effect.either(
      isAllHere ? Effect.succeed({ owners: [], replies: [] }) : askOthers(host, treeId, { ...options, id }, stopping),
    )
    const here = yield* Fiber.join(stopping)
    if (Either.isLeft(elsewhere)) {
      const reason = `Other hosts could not be asked. ${elsewhere.left.message}`
      if (here.type !== "stopped")
        return yield* Effect.fail(new StopRefused(here.type === "refused" ? here.reason : reason))
      // A provider's child has all its descendants on its own connection.
      if (rollcall.get(id)?.origin === "provider" && !options.includeAppOwned && here.confirmed.includes(id)) {
        return merge([here])
      }
      return merge([here, { confirmed: [], unconfirmed: [{ id, reason }] }])
    }

    const { owners, replies } = elsewhere.right
    if (here.type === "unknown" && owners === undefined) return yield* Effect.fail(new UnknownId(id))
    // This host may hold a mere copy of a tree that works elsewhere, and then its refusal means nothing.
    const isBystander = here.type === "unknown" || (replies.length > 0 && !owners?.includes(writer.id))
    const all: ReadonlyArray<Reply> = isBystander && here.type !== "stopped" ? replies : [here, ...replies]
    const result = merge(all.filter((reply) => reply.type === "stopped"))
    const failures = all.filter((reply) => reply.type !== "stopped")
    const [failure] = failures
    if (failure === undefined) {
      // What this host lists of the others' work follows the store, a moment later.
      const isListed = replies.length > 0 && here.type === "stopped" && result.unconfirmed.length === 0
      const catchUp = Effect.ignore(Effect.tryPromise((signal) => rollcall.settled(id, { signal })))
      if (isListed) yield* within(COURTESY_MS, catchUp, Effect.void)
      return result
    }

    const asked = new Set([...result.confirmed, ...result.unconfirmed.map((each) => each.id)])
    if (asked.size === 0 && failures.every(({ type }) => type === "refused")) {
      return yield* Effect.fail(new StopRefused(failure.reason))
    }
    const open = yield* database
      .once((tables) => openUnder(tables, id, options), COURTESY_MS)
      .pipe(Effect.orElseSucceed(() => []))
    const unasked = open.filter((each) => !asked.has(each))
    const doubts = (unasked.length > 0 ? unasked : [id]).map((each) => ({ id: each, reason: failure.reason }))
    return merge([result, { confirmed: [], unconfirmed: doubts }])
  })
}
