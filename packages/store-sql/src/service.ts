// The types of the Effect face.

import type { Subagent, SubagentEvent, View } from "@agent-rollcall/core"
import type * as Effect from "effect/Effect"
import type * as Option from "effect/Option"
import type * as Stream from "effect/Stream"
import type { LogOptions } from "./api.ts"
import type { StoreError } from "./errors.ts"
import type { QueryOptions, QueryPage, RootFilter, StoredRoot } from "./selection.ts"

/** The Effect face of the plain `StoreReader`, whose methods say what each of these does. */
export interface StoreReaderService {
  readonly get: (id: string) => Effect.Effect<Option.Option<Subagent>, StoreError>
  readonly query: (options?: QueryOptions) => Effect.Effect<QueryPage, StoreError>
  readonly roots: (filter?: RootFilter) => Effect.Effect<ReadonlyArray<StoredRoot>, StoreError>
  readonly view: (rootId?: string) => Effect.Effect<View, StoreError>
  readonly log: (options?: LogOptions) => Stream.Stream<SubagentEvent, StoreError>
  readonly follow: (options?: LogOptions) => Stream.Stream<SubagentEvent, StoreError>
}

/** The Effect face of the plain `Store`, and of its Rollcall's `flush`. */
export interface StoreService extends StoreReaderService {
  readonly recovered: ReadonlyArray<Subagent>
  readonly recover: Effect.Effect<ReadonlyArray<Subagent>, StoreError>
  readonly prune: (options: { readonly olderThanMs: number }) => Effect.Effect<ReadonlyArray<string>, StoreError>
  readonly digests: Effect.Effect<ReadonlyArray<string>, StoreError>
  readonly hasReplayed: (digest: string) => Effect.Effect<boolean, StoreError>
  readonly markReplayed: (digest: string, rootIds: ReadonlyArray<string>) => Effect.Effect<void, StoreError>
  readonly flush: Effect.Effect<void, StoreError>
}
