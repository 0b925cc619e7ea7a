// The format of a snapshot. Users store it, so a change here needs a new version and a migration.

import * as Schema from "effect/Schema"
import { isHeld } from "../lifecycle/rules.ts"
import type { Thread } from "../lifecycle/thread.ts"
import { Abandoned, EndCause, EndStatus, IncompleteReason, Tokens, WaitReason } from "../schemas.ts"

export const SNAPSHOT_VERSION = 1

const Text = Schema.NullOr(Schema.String)
const Figure = Schema.NullOr(Schema.Number)
const Strings = Schema.Array(Schema.String)
const Memory = Schema.Array(Schema.Tuple(Schema.String, Schema.String))
const Held = EndCause.pipe(Schema.filter(isHeld))

const Books = Schema.Struct({
  parts: Strings,
  carried: Schema.NullOr(Schema.Struct({ tokens: Tokens, steps: Schema.Number })),
  gap: Schema.NullOr(IncompleteReason),
  bill: Schema.optional(
    Schema.Struct({
      latest: Schema.Struct({ key: Schema.String, counter: Schema.String, totalUsd: Schema.Number }),
      offsetUsd: Schema.Number,
      wire: Figure,
    }),
  ),
})

export const SavedThread = Schema.Struct({
  life: Schema.Struct({
    phase: Schema.Literal("pending", "working", "lingering", "inferred", "reported"),
    run: Schema.Number,
    key: Text,
    earlierKeys: Strings,
    rootTurnId: Text,
    end: Schema.NullOr(Schema.Struct({ status: EndStatus, cause: EndCause })),
    held: Schema.NullOr(Schema.Struct({ cause: Held, status: EndStatus, result: Text, error: Text, at: Figure })),
    grace: Schema.NullOr(Schema.Struct({ since: Figure })),
    hasLingered: Schema.Boolean,
    isStopAsked: Schema.Boolean,
    result: Text,
    draft: Text,
    error: Text,
    startedAt: Figure,
    endedAt: Figure,
    noticedAt: Figure,
  }),
  work: Schema.Struct({
    activity: Text,
    openCalls: Strings,
    waits: Schema.Array(Schema.Struct({ id: Schema.String, reason: WaitReason, callId: Text })),
    flagged: Schema.NullOr(WaitReason),
    callsSeen: Schema.Number,
    callsReported: Schema.Number,
    abandoned: Abandoned,
  }),
  spend: Schema.Struct({
    total: Schema.NullOr(Tokens),
    counter: Schema.optional(
      Schema.Struct({ reading: Tokens, at: Figure, runKey: Text, first: Tokens, carried: Tokens }),
    ),
    inherited: Tokens,
    sumOfCalls: Tokens,
    calls: Schema.Array(Schema.Struct({ id: Text, tokens: Tokens, wire: Figure })),
    forgottenUntil: Figure,
    steps: Schema.Number,
    isCurrent: Schema.Boolean,
    workedAt: Schema.optional(Schema.Number),
    unreportedRuns: Schema.optional(Strings),
    gap: Schema.NullOr(IncompleteReason),
    unseen: Schema.optional(Schema.Literal("call_abandoned", "partly_reported")),
    tally: Schema.optional(
      Schema.Struct({
        tokens: Tokens,
        steps: Schema.Number,
        costUsd: Figure,
        incompleteReason: Schema.NullOr(IncompleteReason),
      }),
    ),
  }),
  details: Schema.Struct({ name: Text, nickname: Text, role: Text, model: Text, prompt: Text, spawnCallId: Text }),
  tier: Schema.optional(Schema.Struct({ provider: Schema.String, model: Text })),
  willWake: Schema.optional(Schema.Literal("goal", "timer")),
  isAmbient: Schema.optional(Schema.Boolean),
  books: Schema.optional(Books),
  lacks: Schema.optional(Strings),
  contextTokens: Figure,
  seen: Strings,
}) satisfies { readonly Type: Thread }

/** `scope` and `link` are positions in the snapshot's lists. */
export const SavedNode = Schema.Struct({
  scope: Schema.Number,
  link: Figure,
  id: Schema.String,
  parentId: Text,
  /** Set for a root thread. */
  rootId: Text,
  /** Set for a visible child. */
  shownAs: Text,
  /** The subagent that it is listed under, if that is not the thread that `parentId` names. */
  under: Schema.optional(Schema.String),
  thread: SavedThread,
})
export type SavedNode = typeof SavedNode.Type

export const Saved = Schema.Struct({
  version: Schema.Literal(SNAPSHOT_VERSION),
  seq: Schema.NonNegativeInt,
  scopes: Schema.Array(Schema.Struct({ provider: Schema.String, prefix: Schema.String, memory: Memory })),
  links: Schema.Array(Schema.Struct({ scope: Schema.Number, latestWire: Figure, memory: Memory })),
  /** Roots, then visible children with parents first, then the threads that wait. */
  nodes: Schema.Array(SavedNode),
})
export type Saved = typeof Saved.Type
