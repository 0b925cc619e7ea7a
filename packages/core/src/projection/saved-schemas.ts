// The formats of a snapshot and of a thread's state in a store. A change needs a new version and a migration.

import * as Schema from "effect/Schema"
import { isHeld, isJsonObject } from "../filters.ts"
import type { Thread } from "../lifecycle/thread.ts"
import {
  Abandoned,
  EndCause,
  EndStatus,
  IncompleteReason,
  Json,
  Stopper,
  TaskKind,
  Tokens,
  WaitReason,
} from "../schemas.ts"
import { filteredBy } from "../shapes.ts"

const Text = Schema.NullOr(Schema.String)
const Figure = Schema.NullOr(Schema.Number)
const Strings = Schema.Array(Schema.String)
const MemoryEntries = Schema.Array(Schema.Tuple(Schema.String, Schema.String))
const CauseOfHeld = filteredBy(EndCause, isHeld)

const BooksState = Schema.Struct({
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

const End = Schema.NullOr(Schema.Struct({ status: EndStatus, cause: EndCause }))
const Flag = Schema.optional(Schema.Boolean)

const FactsState = Schema.Struct({
  title: Text,
  effort: Text,
  cwd: Text,
  summary: Text,
  phase: Text,
  outputFile: Text,
  contextWindow: Figure,
  takesInput: Schema.NullOr(Schema.Boolean),
  takesStop: Schema.NullOr(Schema.Boolean),
  hidesChildren: Flag,
})

const span = { stoppedBy: Schema.NullOr(Stopper), startedAt: Figure, endedAt: Figure }

const ExtrasState = Schema.Struct({
  runs: Schema.optional(
    Schema.Array(
      Schema.Struct({
        key: Text,
        run: Schema.Number,
        status: EndStatus,
        cause: Schema.NullOr(EndCause),
        result: Text,
        error: Text,
        draft: Schema.optional(Text),
        ...span,
      }),
    ),
  ),
  runStartedAt: Schema.optional(Schema.Number),
  activeAt: Schema.optional(Schema.Number),
  isGuardStop: Flag,
  tasks: Schema.optional(
    Schema.Array(
      Schema.Struct({
        id: Schema.String,
        kind: TaskKind,
        description: Text,
        outputFile: Text,
        handle: Text,
        isUnstoppable: Flag,
        end: End,
        ...span,
      }),
    ),
  ),
  reported: Schema.optional(
    Schema.Struct({
      calls: Schema.optional(Schema.Struct({ usd: Schema.Number, tokens: Schema.Number })),
      total: Schema.optional(Schema.Struct({ usd: Schema.Number, run: Schema.Number })),
      bill: Schema.optional(Schema.Struct({ usd: Schema.Number, run: Schema.Number })),
      tree: Schema.optional(Schema.Struct({ usd: Schema.Number, complete: Schema.Boolean })),
    }),
  ),
  estimate: Schema.optional(
    Schema.Struct({
      usd: Schema.Number,
      covered: Tokens,
      isRough: Schema.Boolean,
      models: Strings,
      waiting: Schema.Array(
        Schema.Struct({
          models: Strings,
          tokens: Tokens,
          leastInput: Schema.Number,
          mostInput: Schema.Number,
          at: Figure,
        }),
      ),
      unpriced: Strings,
    }),
  ),
  appData: Schema.optional(Json),
  isUnheard: Flag,
  forgottenItems: Schema.optional(Schema.Number),
  untold: Schema.optional(Schema.Struct({ run: Schema.Number, since: Figure })),
})

const ThreadState = Schema.Struct({
  life: Schema.Struct({
    phase: Schema.Literal("pending", "working", "lingering", "inferred", "reported"),
    run: Schema.Number,
    key: Text,
    earlierKeys: Strings,
    rootTurnId: Text,
    end: End,
    held: Schema.NullOr(
      Schema.Struct({ cause: CauseOfHeld, status: EndStatus, result: Text, error: Text, at: Figure }),
    ),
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
    calls: Schema.Array(
      Schema.Struct({
        id: Text,
        tokens: Tokens,
        wire: Figure,
        model: Schema.optional(Schema.String),
        usd: Schema.optional(Schema.Number),
        paidTokens: Schema.optional(Schema.Number),
      }),
    ),
    forgottenUntil: Figure,
    steps: Schema.Number,
    isCurrent: Schema.Boolean,
    workedAt: Schema.optional(Schema.Number),
    unreportedRuns: Schema.optional(Strings),
    unsplit: Schema.optional(Schema.Number),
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
  books: Schema.optional(BooksState),
  lacks: Schema.optional(Strings),
  contextTokens: Figure,
  seen: Strings,
  facts: Schema.optional(FactsState),
  extras: Schema.optional(ExtrasState),
}) satisfies { readonly Type: Thread }

/** `scope` and `link` are positions in the snapshot's lists. */
const SavedNode = Schema.Struct({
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
  thread: ThreadState,
  /** When it last showed work, and what its record says of that. */
  activity: Schema.optional(Schema.Tuple(Schema.Number, Figure)),
  /** What a thread that is not yet listed has said and done. */
  earlyItems: Schema.optional(
    Schema.Array(
      Schema.Struct({
        json: filteredBy(Schema.String, isJsonObject),
        at: Schema.Number,
        run: Schema.Number,
        ownRun: Schema.Number,
        isThought: Schema.Boolean,
        ordinal: Schema.Number,
      }),
    ),
  ),
  transcript: Schema.optional(
    Schema.Array(
      Schema.Struct({
        ordinal: Schema.Number,
        json: filteredBy(Schema.String, isJsonObject),
        isCut: Schema.Boolean,
      }),
    ),
  ),
})
export type SavedNode = typeof SavedNode.Type

export const Saved = Schema.Struct({
  version: Schema.Literal(1),
  seq: Schema.NonNegativeInt,
  scopes: Schema.Array(Schema.Struct({ provider: Schema.String, prefix: Schema.String, memory: MemoryEntries })),
  links: Schema.Array(Schema.Struct({ scope: Schema.Number, latestWire: Figure, memory: MemoryEntries })),
  /** Roots, then visible children with parents first, then the threads that wait. */
  nodes: Schema.Array(SavedNode),
})
export type Saved = typeof Saved.Type

const ReplayedState = Schema.Struct({
  last: Schema.Number,
  uncut: Schema.optional(
    Schema.Struct({ ...ThreadState.pick("life", "work", "spend", "extras").fields, length: Schema.Number }),
  ),
  torn: Schema.optional(Schema.Number),
})

export const RowState = Schema.Struct({
  parentId: Schema.NullOr(Schema.String),
  thread: ThreadState,
  replayed: Schema.optional(ReplayedState),
})
export type RowState = typeof RowState.Type
