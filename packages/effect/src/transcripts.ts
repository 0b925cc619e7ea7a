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

export const readItems = (
  source: Source,
  id: string,
): Stream.Stream<Plain.TranscriptItem, UnknownId | InvalidCursor | StoreError> =>
  Stream.paginate(null, (after: string | null) =>
    Effect.map(readPage(source, id, { after }), ({ items, next }) => [items, Option.fromNullOr(next)] as const),
  )
