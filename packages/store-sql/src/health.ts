// Whether a writing store can go on, and who is told when it cannot.

import { messageOf } from "@agent-rollcall/core/adapter"
import * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberId from "effect/FiberId"
import type * as Scope from "effect/Scope"
import type { StoreOptions } from "./api.ts"
import { isPassing } from "./database.ts"
import { LeaseLost, type StoreError, StoreFailed } from "./errors.ts"
import type { Query } from "./tables.ts"
import { idle } from "./timing.ts"

export function asStoreError(error: unknown): StoreError {
  if (error instanceof StoreFailed || error instanceof LeaseLost) return error
  return new StoreFailed("query_failed", `The store failed: ${messageOf(error)}`)
}

/** A fault of a kind that may pass, and that has not. */
class Outlasted extends StoreFailed {
  constructor({ reason, message }: StoreFailed) {
    super(reason, `${message} That outlasted retryMs, so this host stores nothing more. Open the store again.`)
  }

  override get isPassing(): boolean {
    return false
  }
}

export class Health {
  failure: StoreError | null = null
  onFailure: (error: StoreError) => void = () => {}
  readonly #onError: StoreOptions["onError"]
  readonly #failed = Deferred.unsafeMake<void>(FiberId.none)

  constructor(onError: StoreOptions["onError"]) {
    this.#onError = onError
  }

  /** A handler that throws must not stop the writing, and has nobody else to tell. */
  readonly tell = (error: StoreError): void => {
    new Promise((resolve) => resolve(this.#onError?.(error))).catch(() => {})
  }

  fail(cause: StoreError): void {
    if (this.failure !== null) return
    const error = cause._tag === "StoreFailed" && cause.isPassing ? new Outlasted(cause) : cause
    this.failure = error
    this.onFailure(error)
    this.tell(error)
    Deferred.unsafeDone(this.#failed, Effect.void)
  }

  /** Runs in the background until the store fails or closes. Its own failure is the store's. */
  run(duty: Query<unknown>): Effect.Effect<void, never, Scope.Scope> {
    return duty.pipe(
      Effect.catchAllCause((cause) =>
        Effect.sync(() => Cause.isInterruptedOnly(cause) || this.fail(asStoreError(Cause.squash(cause)))),
      ),
      Effect.raceFirst(Deferred.await(this.#failed)),
      Effect.interruptible,
      Effect.forkScoped,
      Effect.asVoid,
    )
  }

  /** A chore that loses nothing by waiting out a passing fault, however long. One outage is told once. */
  every(ms: number, chore: Query<unknown>, afterFaultMs = ms): Effect.Effect<void, never, Scope.Scope> {
    let isFailing = false
    const round = chore.pipe(
      Effect.map(() => void (isFailing = false)),
      Effect.catchIf(isPassing, (error) =>
        Effect.sync(() => {
          if (!isFailing) this.tell(error)
          isFailing = true
        }),
      ),
    )
    return this.run(
      Effect.forever(
        Effect.andThen(
          Effect.suspend(() => idle(isFailing ? afterFaultMs : ms)),
          round,
        ),
      ),
    )
  }
}
