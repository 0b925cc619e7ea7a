import { expect, it } from "vitest"
import { framesOf } from "../../packages/copilot-adapter/test/events.ts"
import { describeFour } from "./majors.ts"

describeFour(["copilot"], ({ Copilot, Effect, Layer, Stream, Subagents, run }) => {
  it("Copilot's Layer reads the frames of the app's own connection", () =>
    run(function* () {
      const { plain } = yield* Subagents
      yield* Layer.build(Copilot.layerFrames(Stream.fromIterable(framesOf("message-during-answer"))))
      const child = { provider: "copilot", run: 2, status: "completed", result: "Second report from a." }
      yield* Effect.promise(() => expect.poll(() => plain.list()).toMatchObject([child]))
    }, Subagents.layer))

  it("a Copilot that is missing fails its Layer", () =>
    run(function* () {
      const failure = yield* Effect.flip(Layer.build(Copilot.layerProcess({ bin: "/no/such/copilot" })))
      expect(failure).toMatchObject({ _tag: "ProviderUnavailable" })
    }, Subagents.layer))
})
