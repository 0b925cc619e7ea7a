// What the app gives to a thread. It comes from the app's users, so what is empty or too large is a failure, where the
// plain API throws as for a wrong argument.

import type * as Plain from "@agent-rollcall/core"
import { isProviderError, SendRefused, UnknownId } from "@agent-rollcall/core"
import * as Effect from "effect/Effect"
import { failIf, failOn } from "./bridge.ts"
import { AppDataRefused } from "./errors.ts"

const isBadText = (defect: unknown): defect is Error => defect instanceof RangeError || defect instanceof TypeError

export const send = (
  plain: Plain.Rollcall,
  id: string,
  text: string,
): Effect.Effect<void, UnknownId | SendRefused | Plain.ProviderError> =>
  Effect.promise(() => plain.send(id, text)).pipe(
    failIf(isBadText),
    Effect.mapError(({ message }) => new SendRefused(message)),
    failOn(UnknownId),
    failOn(SendRefused),
    failIf(isProviderError),
    Effect.withSpan("Subagents.send", { attributes: { id } }),
  )

/** For a call of the tree's `setAppData`, or of the store's. */
export const failOnAppData = <E>(self: Effect.Effect<void, E>): Effect.Effect<void, E | UnknownId | AppDataRefused> =>
  Effect.catchDefect(self, (defect) =>
    defect instanceof RangeError ? Effect.fail(new AppDataRefused({ message: defect.message })) : Effect.die(defect),
  ).pipe(failOn(UnknownId))
