// The Streams that are right whenever they start: a view of the present, and then each change, with no gap between.

import type * as Plain from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { buffered, fromListener, type Listen } from "./bridge.ts"
import type { Change, Lagged, RootChange, StoreError, TaskChange, TranscriptChange, UnknownId } from "./model.ts"
import { keyOf, readPage } from "./transcripts.ts"

/** A reader that lags goes on from a new view. */
function renewing<A, E = never>(from: (missedEvents: boolean) => Stream.Stream<A, E | Lagged>) {
  const untilLagged = (missedEvents: boolean) => Stream.catchTag(from(missedEvents), "Lagged", () => Stream.empty)
  return Stream.concat(untilLagged(false), Stream.forever(untilLagged(true)))
}

const both =
  (first: Plain.Unsubscribe, second: Plain.Unsubscribe): Plain.Unsubscribe =>
  () => {
    first()
    second()
  }

export const changes = (plain: Plain.Rollcall, rootId: string | undefined): Stream.Stream<Change> =>
  renewing((missedEvents) =>
    fromListener<Change>(plain.limits.bufferedEvents, (emit) =>
      plain.subscribe(emit, {
        rootId,
        onView: (view) => emit({ type: "view", missedEvents, ...view }),
        onForgotten: (id) => emit({ type: "forgotten", rootId: id }),
      }),
    ),
  )

/** Only `subscribe` tells when the state was replaced, as by `restore`, and when a root was forgotten. */
const besideTree = <A>(
  plain: Plain.Rollcall,
  rootId: string | undefined,
  view: (missedEvents: boolean) => A,
  listen: Listen<A>,
): Stream.Stream<A | Extract<Change, { readonly type: "forgotten" }>> =>
  renewing((missedEvents) =>
    fromListener<A | Extract<Change, { readonly type: "forgotten" }>>(plain.limits.bufferedEvents, (emit) =>
      both(
        listen(emit),
        plain.subscribe(() => {}, {
          rootId,
          onView: () => emit(view(missedEvents)),
          onForgotten: (id) => emit({ type: "forgotten", rootId: id }),
        }),
      ),
    ),
  )

export function rootChanges(plain: Plain.Rollcall, rootId: string | undefined): Stream.Stream<RootChange> {
  const roots = () => (rootId === undefined ? plain.roots() : [plain.root(rootId) ?? []].flat())
  return besideTree<RootChange>(
    plain,
    rootId,
    (missedEvents) => ({ type: "view", missedEvents, roots: roots() }),
    (emit) => plain.onRoot((root) => (rootId ?? root.id) === root.id && emit({ type: "root", root })),
  )
}

export const taskChanges = (plain: Plain.Rollcall, rootId: string | undefined): Stream.Stream<TaskChange> =>
  besideTree<TaskChange>(
    plain,
    rootId,
    (missedEvents) => ({ type: "view", missedEvents, tasks: plain.tasks({ rootId }) }),
    (emit) => plain.onTask((task) => (rootId ?? task.rootId) === task.rootId && emit({ type: "task", task })),
  )

type Spoken = Exclude<TranscriptChange, { readonly type: "view" }>

const keyIn = (change: Spoken): string =>
  change.type === "item" ? keyOf(change.item.kind, change.item.id) : keyOf(change.delta.kind, change.delta.itemId)

/** The view takes time to read. So it listens first, and then leaves out what the view already has. */
export function transcriptChanges(
  plain: Plain.Rollcall,
  id: string,
  withDeltas: boolean,
): Stream.Stream<TranscriptChange, UnknownId | StoreError> {
  // A store may give a child a new id, and the old one still finds it.
  const isOwn = ({ subagentId }: { readonly subagentId: string }) => subagentId === (plain.get(id)?.id ?? id)
  const listen: Listen<Spoken> = (emit) =>
    both(
      plain.onTranscript((event) => isOwn(event) && emit({ type: "item", item: event.item })),
      withDeltas ? plain.onDelta((delta) => isOwn(delta) && emit({ type: "delta", delta })) : () => {},
    )
  const readAll = readPage(plain, id, { limit: Number.MAX_SAFE_INTEGER }).pipe(
    Effect.catchTag("InvalidCursor", Effect.die),
  )
  return renewing<TranscriptChange, UnknownId | StoreError>((missedEvents) =>
    Stream.unwrap(
      Effect.gen(function* () {
        const heard = yield* buffered(plain.limits.bufferedEvents, listen)
        const { items, complete, incompleteReason } = yield* readAll
        const shown = new Set(items.map((item) => keyOf(item.kind, item.id)))
        return Stream.concat(
          Stream.succeed<TranscriptChange>({ type: "view", missedEvents, items, complete, incompleteReason }),
          Stream.filter(heard, (change) => !shown.has(keyIn(change))),
        )
      }),
    ),
  )
}
