// A Stop on its way to the host that owns the connection, and the answer on its way back.

import { randomUUID } from "node:crypto"
import { type Rollcall, type StopOptions, StopRefused, UnknownId } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Database, Query } from "./database.ts"
import type { Health } from "./health.ts"
import { isKnownDead } from "./liveness.ts"
import type { Message, Writer } from "./tables.ts"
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

const Request = Schema.parseJson(Schema.Struct({ id: Schema.String, ...OPTIONS }))

const Reply = Schema.Union(
  Schema.Struct({
    type: Schema.Literal("stopped"),
    confirmed: Schema.Array(Schema.String),
    unconfirmed: Schema.Array(Schema.Struct({ id: Schema.String, reason: Schema.String })),
  }),
  Schema.Struct({ type: Schema.Literal("refused", "unknown", "silent"), reason: Schema.String }),
)
export type Reply = typeof Reply.Type

const decodeRequest = Schema.decodeUnknownOption(Request)
const decodeReply = Schema.decodeUnknownOption(Schema.parseJson(Reply))
const UNREADABLE: Reply = { type: "refused", reason: "Its host runs a version of Rollcall that stops in another way." }

/** Stops what this host runs. The ends are committed before the reply, unless the database is slow. */
export function stopHere(rollcall: Rollcall, id: string, options: StopOptions): Effect.Effect<Reply> {
  const stop = () =>
    rollcall.stop(id, options).then(
      (result): Reply => ({ type: "stopped", ...result }),
      (error: unknown): Reply => {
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
  request: typeof Request.Type,
): Effect.Effect<Reply> {
  const message = { id: randomUUID(), body: JSON.stringify(request) }
  const silent = (reason: string): Reply => ({ type: "silent", reason })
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
