// Effect 4 for the suite in integration/effect, from where "effect" is Effect 3.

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
import * as TestClock from "effect/testing/TestClock"

export const modules = { Data, Deferred, Effect, Fiber, Layer, Option, Schema, Stream, TestClock }

/** What the two majors spell differently. */
export const spelling = {
  testClock: TestClock.layer(),
  /** The fiber runs until it first waits. */
  start: (effect) => Effect.forkScoped(effect, { startImmediately: true }),
  service: (key) => Context.Service(key),
  withSleep: (sleep) => Effect.provideService(Clock.Clock, { currentTimeMillisUnsafe: Date.now, sleep }),
  defectsOf: (cause) => cause.reasons.filter(Cause.isDieReason).map(({ defect }) => defect),
  record: Schema.Record,
  json: (schema) => Schema.fromJsonString(Schema.toCodecJson(schema)),
}
