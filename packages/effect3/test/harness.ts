// Effect 3 for the suite in integration/effect.

import { setImmediate as nextTurn } from "node:timers/promises"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import * as TestClock from "effect/TestClock"
import { TestContext } from "effect/TestContext"

export const modules = { Data, Deferred, Effect, Fiber, Layer, Option, Schema, Stream, TestClock }

/** What the two majors spell differently. */
export const spelling = {
  testClock: TestContext,
  /** The fiber runs until it first waits. */
  start: (effect) => Effect.tap(Effect.forkScoped(effect), () => Effect.promise(() => nextTurn())),
  service: (key) => Context.GenericTag(key),
  withSleep: (sleep) => Effect.withClock(Object.assign(Clock.make(), { sleep })),
  defectsOf: (cause) => [...Cause.defects(cause)],
  record: (key, value) => Schema.Record({ key, value }),
  json: Schema.parseJson,
}
