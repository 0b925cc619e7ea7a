import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type Fake, type FakeOptions, fakeProvider, type FakeSource } from "@agent-rollcall/testkit"

/** A `Fake` that its scope closes. */
export type FakeService = Omit<Fake, "close">

const acquire = (source: FakeSource, options: FakeOptions | undefined) =>
  Effect.acquireRelease(
    Effect.promise(() => fakeProvider(source, options)),
    (fake) => Effect.promise(fake.close),
  )

/** A recording that cannot be read, or a client that strays, is a fault of the test, and so a defect. */
export class FakeProvider extends Context.Service<FakeProvider, FakeService>()("agent-rollcall/FakeProvider") {
  /** Serves a recording for as long as the Layer lives. */
  static readonly layer = (source: FakeSource, options?: FakeOptions): Layer.Layer<FakeProvider> =>
    Layer.effect(FakeProvider, acquire(source, options))

  /** A provider's own Layer, run against a recording: `layerFor(path, ({ bin }) => Codex.layerProcess({ bin }))`. */
  static readonly layerFor = <A, E, R>(
    source: FakeSource,
    client: (fake: FakeService) => Layer.Layer<A, E, R>,
    options?: FakeOptions,
  ): Layer.Layer<A, E, R> => Layer.unwrap(Effect.map(acquire(source, options), client))
}
