// A child's transcript, as a page and as a Stream. `Subagents` and the store read it alike.

import type * as Plain from "@agent-rollcall/core"
import { InvalidCursor, UnknownId } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { failIf, failOn } from "./bridge.ts"
import { StoreError } from "./errors.ts"

type Source = Pick<Plain.Rollcall, "transcript">

/** A tool's result has the id of its call, so the kind is part of the key. */
export const keyOf = (kind: string, id: string): string => `${kind} ${id}`

export const readPage = (
  source: Source,
  id: string,
  options?: Plain.TranscriptOptions,
): Effect.Effect<Plain.TranscriptPage, UnknownId | InvalidCursor | StoreError> =>
  Effect.promise(() => source.transcript(id, options)).pipe(
    failOn(UnknownId),
    failOn(InvalidCursor),
    failIf(Schema.is(StoreError)),
  )

/** Gives each item once. If their order changes between two pages, the rest is taken from one reading of the whole. */
export const readItems = (
  source: Source,
  id: string,
): Stream.Stream<Plain.TranscriptItem, UnknownId | InvalidCursor | StoreError> =>
  Stream.suspend(() => {
    const given = new Set<string>()
    const isNew = ({ kind, id: itemId }: Plain.TranscriptItem) => given.size < given.add(keyOf(kind, itemId)).size
    return Stream.paginate(null, (after: string | null) =>
      readPage(source, id, { after }).pipe(
        Effect.filterOrElse(
          (page) => page.incompleteReason !== "reordered",
          () => readPage(source, id, { limit: Number.MAX_SAFE_INTEGER }),
        ),
        Effect.map(({ items, next }) => [items.filter(isNew), Option.fromNullOr(next)] as const),
      ),
    )
  })
