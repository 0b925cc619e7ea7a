// The plain API. Its exports show no Effect type.

import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import type { DatabaseOptions, DurableRollcall, StoreOptions, StoreReader } from "./api.ts"
import type { StoreError } from "./errors.ts"
import { openHost, openReading } from "./host.ts"
import { plainReading, plainRollcall } from "./promises.ts"
import { run } from "./run.ts"

async function acquire<A>(open: Effect.Effect<A, StoreError, Scope.Scope>): Promise<[A, () => Promise<void>]> {
  const scope = Effect.runSync(Scope.make())
  const release = Scope.close(scope, Exit.void)
  const value = await run(Effect.onError(Scope.extend(open, scope), () => release))
  return [value, () => run(release)]
}

/** Opens the store, or creates it, and closes the children that dead hosts left open. Rejects with a `StoreError`. */
export async function openRollcall(options: StoreOptions): Promise<DurableRollcall> {
  const [host, release] = await acquire(openHost(options))
  const { rollcall } = host
  let closing: Promise<void> | undefined
  const close: DurableRollcall["close"] = async ({ keepOpen = false } = {}) => {
    if (!keepOpen) rollcall.close()
    await rollcall.flush().finally(release)
  }
  return { ...plainRollcall(host), close: (closeOptions) => (closing ??= close(closeOptions)) }
}

/** Never writes, and never creates the database. Rejects with a `StoreError`. */
export async function openReader(options: DatabaseOptions): Promise<StoreReader> {
  const [reading, close] = await acquire(openReading(options))
  return { ...plainReading(reading), close }
}
