// One Stop over every host that works in a tree. It reaches the others, and their answers come back, as messages in
// the database.

import { randomUUID } from "node:crypto"
import {
  isOpen,
  type Rollcall,
  type StopOptions,
  StopRefused,
  type StopResult,
  type Task,
  UnknownId,
} from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { type Database, silence } from "./database.ts"
import type { Health } from "./health.ts"
import { isKnownDead } from "./lease.ts"
import type { Message, Query, Tables, Writer } from "./tables.ts"
import { pause, within } from "./timing.ts"

const INBOX_POLL_MS = 200
const ANSWER_POLL_MS = 50
/** How long a Stop waits for the database at each step that it can do without. */
export const COURTESY_MS = 500

/** The compiler holds this to every option that a Stop has. */
const OPTIONS = {
  scope: Schema.optional(Schema.Literal("tree", "turn")),
  turnId: Schema.optional(Schema.String),
  includeAppOwned: Schema.optional(Schema.Boolean),
} satisfies Record<keyof StopOptions, unknown>

const StopRequest = Schema.parseJson(Schema.Struct({ id: Schema.String, ...OPTIONS }))

const StopReply = Schema.Union(
  Schema.Struct({
    type: Schema.Literal("stopped"),
    confirmed: Schema.Array(Schema.String),
    unconfirmed: Schema.Array(Schema.Struct({ id: Schema.String, reason: Schema.String })),
    mayHaveUnseenChildren: Schema.optional(Schema.Literal(true)),
  }),
  Schema.Struct({ type: Schema.Literal("refused", "unknown", "silent"), reason: Schema.String }),
)
export type StopReply = typeof StopReply.Type

const decodeRequest = Schema.decodeUnknownOption(StopRequest)
const decodeReply = Schema.decodeUnknownOption(Schema.parseJson(StopReply))
const UNREADABLE: StopReply = {
  type: "refused",
  reason: "Its host runs a version of Rollcall that stops in another way.",
}

/** Stops what this host runs. The ends are committed before the reply, unless the database is slow. */
export function stopHere(rollcall: Rollcall, id: string, options: StopOptions): Effect.Effect<StopReply> {
  const stop = () =>
    rollcall.stop(id, options).then(
      (result): StopReply => ({ type: "stopped", ...result }),
      (error: unknown): StopReply => {
        if (error instanceof UnknownId) return { type: "unknown", reason: error.message }
        if (error instanceof StopRefused) return { type: "refused", reason: error.message }
        throw error
      },
    )
  return Effect.tap(
    Effect.promise(stop),
    within(COURTESY_MS, Effect.ignore(Effect.tryPromise(rollcall.flush)), Effect.void),
  )
}

export function askHost(
  database: Database,
  { self, hostId, ms }: { readonly self: Writer; readonly hostId: string; readonly ms: number },
  request: typeof StopRequest.Type,
): Effect.Effect<StopReply> {
  const message = { id: randomUUID(), body: JSON.stringify(request) }
  const silent = (reason: string): StopReply => ({ type: "silent", reason })
  const exchange = Effect.gen(function* () {
    yield* database.patiently((tables) => tables.post(hostId, message))
    while (true) {
      const writers = yield* database.patiently((tables) => tables.writers)
      const answer = yield* database.patiently((tables) => tables.takeAnswer(message.id, false))
      if (answer !== undefined) return Option.getOrElse(decodeReply(answer), () => UNREADABLE)
      if (!writers.some((host) => host.id === hostId && !isKnownDead(host, self))) return silent("Its host is gone.")
      yield* pause(ANSWER_POLL_MS)
    }
  })
  // A host that wakes up later must not stop work that has begun since.
  const withdraw = Effect.ignore(database.once((tables) => tables.takeAnswer(message.id, true), COURTESY_MS))
  return within(ms, exchange, Effect.succeed(silent("Its host did not answer in time."))).pipe(
    Effect.catchAll((error) => Effect.succeed(silent(`Its host could not be asked. ${error.message}`))),
    Effect.tap(({ type }) => (type === "silent" ? withdraw : Effect.void)),
  )
}

export function serveMailbox(
  database: Database,
  health: Health,
  writerId: string,
  rollcall: Rollcall,
): Effect.Effect<void, never, Scope.Scope> {
  const serve = ({ id, body }: Message): Query<void> =>
    Option.match(decodeRequest(body), {
      onNone: () => Effect.succeed(UNREADABLE),
      onSome: ({ id: target, ...options }) => stopHere(rollcall, target, options),
    }).pipe(
      Effect.flatMap((reply) => database.patiently((tables) => tables.answer({ id, body: JSON.stringify(reply) }))),
      // The asker has a deadline of its own.
      Effect.catchAll((error) => Effect.sync(() => health.tell(error))),
    )
  return Effect.gen(function* () {
    const scope = yield* Effect.scope
    let taken = new Set<string>()
    const collect = Effect.gen(function* () {
      const inbox = yield* database.once((tables) => tables.inbox(writerId))
      for (const message of inbox) if (!taken.has(message.id)) yield* Effect.forkIn(serve(message), scope)
      taken = new Set(inbox.map(({ id }) => id))
    })
    yield* health.every(INBOX_POLL_MS, collect)
  })
}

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
  return {
    confirmed: [...confirmed].filter((id) => !doubts.has(id)),
    unconfirmed: [...doubts.values()],
    ...(results.some((result) => result.mayHaveUnseenChildren) && { mayHaveUnseenChildren: true }),
  }
}

interface Here {
  readonly database: Database
  readonly writer: Writer
  readonly rollcall: Rollcall
  readonly isMounted: (rootId: string) => boolean
  readonly tasks: () => ReadonlyArray<Task>
}

/** Asks each other host that owns a part of the tree. A Stop that has ended here waits only so long to learn who. */
function askOthers(
  { database, writer, rollcall: { limits } }: Here,
  treeId: string,
  request: StopOptions & { readonly id: string },
  stopping: Fiber.Fiber<StopReply>,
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

/** A task has one host, and this one may only list it. */
function stopTask({ database, writer, rollcall }: Here, task: Task): Effect.Effect<StopResult, StopRefused> {
  const { id } = task
  const { stopOneMs } = rollcall.limits
  return Effect.gen(function* () {
    const here = yield* stopHere(rollcall, id, {})
    if (here.type === "stopped") return merge([here])
    if (!isOpen(task.status)) return merge([])
    const owners = yield* database
      .patiently((tables) => tables.ownersOf(task.rootId), stopOneMs)
      .pipe(Effect.mapError(({ message }) => new StopRefused(`Other hosts could not be asked. ${message}`)))
    const ask = (hostId: string) => askHost(database, { self: writer, hostId, ms: stopOneMs + POST_MS }, { id })
    const others = owners?.filter((owner) => owner !== writer.id) ?? []
    const replies = yield* Effect.forEach(others, ask, { concurrency: "unbounded" })
    const stopped = replies.filter((reply) => reply.type === "stopped")
    if (stopped.length > 0) return merge(stopped)
    const failures = [...replies, here].filter((reply) => reply.type !== "stopped")
    const silent = failures.find(({ type }) => type === "silent")
    if (silent !== undefined) return { confirmed: [], unconfirmed: [{ id, reason: silent.reason }] }
    const reason = failures.find(({ type }) => type === "refused")?.reason
    return yield* Effect.fail(new StopRefused(reason ?? `No host runs ${JSON.stringify(id)} any more.`))
  })
}

export function stopEverywhere(
  host: Here,
  given: string,
  options: StopOptions = {},
): Effect.Effect<StopResult, UnknownId | StopRefused> {
  const { database, writer, rollcall } = host
  const { scope } = options
  if (typeof given !== "string") return Effect.fail(new UnknownId(given))
  // A child of this host's may have been renamed, or be about to be, while another root's has its id in the store.
  const { id, rootId: treeId } = rollcall.get(given) ?? { id: given, rootId: given }

  return Effect.gen(function* () {
    if (![undefined, "tree", "turn"].includes(scope)) {
      throw new TypeError(`The scope of a Stop is "tree" or "turn", not ${JSON.stringify(scope)}.`)
    }
    const isIt = (task: Task): boolean => task.id === id
    const listed = (rollcall.get(id) ?? rollcall.root(id)) ? undefined : host.tasks().findLast(isIt)
    if (listed !== undefined) return yield* stopTask(host, listed)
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
    if (here.type === "unknown" && owners === undefined) {
      const open = database.once((tables) => tables.tasks(undefined, true), OWNERS_MS)
      const task = (yield* Effect.orElseSucceed(open, () => [])).findLast(isIt)
      return yield* task === undefined ? Effect.fail(new UnknownId(id)) : stopTask(host, task)
    }
    // This host may hold a mere copy of a tree that works elsewhere, and then its refusal means nothing.
    const isBystander = here.type === "unknown" || (replies.length > 0 && !owners?.includes(writer.id))
    const all: ReadonlyArray<StopReply> = isBystander && here.type !== "stopped" ? replies : [here, ...replies]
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
