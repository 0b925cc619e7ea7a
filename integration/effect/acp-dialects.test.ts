import { expect, it } from "vitest"
import { describeFour } from "./majors.ts"

describeFour(["acp"], (major) => {
  const { Acp, Layer, Stream, Subagents, rest } = major

  it("Acp.layerFrames reads a dialect of the app's", () => {
    const acme = { name: "acme", detect: () => true, childIn: ({ title }) => ({ state: "completed", result: title }) }
    const update = { sessionUpdate: "tool_call", toolCallId: "job", title: "Done." }
    const frames = Stream.make({ jsonrpc: "2.0", method: "session/update", params: { sessionId: "s", update } })
    return major.run(
      function* () {
        yield* rest
        const subagents = yield* Subagents
        expect(yield* subagents.list()).toMatchObject([{ id: "job", provider: "acp", result: "Done." }])
      },
      Layer.provideMerge(Acp.layerFrames(frames, { dialects: [acme] }), Subagents.layer),
    )
  })
})
