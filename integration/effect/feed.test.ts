import { createRollcall } from "@agent-rollcall/core"
import { ListenFailed } from "@agent-rollcall/feed"
import { expect, it } from "vitest"
import { listening, live, tree } from "../../packages/feed/test/feed-harness.ts"
import { describeBoth } from "./majors.ts"

describeBoth(["feed"], ({ Effect, Layer, Feed, FeedServer, Subagents, run }) => {
  it("a feed lives as long as its Layer", async () => {
    const { rollcall, spawn } = tree()
    const { server, origin } = await listening()
    spawn("a")
    const clients = await run(
      function* () {
        const { url } = yield* FeedServer
        return yield* Effect.promise(() => Promise.all([live(url), live(`${origin}/rollcall`)]))
      },
      Layer.merge(FeedServer.layer(), Feed.layer({ server, authorize: () => ({ roots: "all" }) })),
      Subagents.layerFromPlain(rollcall),
    )
    expect(clients.map(({ ids }) => ids())).toEqual([["a"], ["a"]])
    for (const own of clients) await own.is("reconnecting")
  })

  it("its options let a client read transcripts and give input", async () => {
    const { rollcall, spawn, say, sent } = tree(createRollcall({ transcripts: true }))
    spawn("a", "root", { takesInput: true })
    say("a", "Hello.")
    await run(
      function* () {
        const { url } = yield* FeedServer
        const client = yield* Effect.promise(() => live(url))
        expect((yield* Effect.promise(() => client.transcript("a"))).items).toMatchObject([{ text: "Hello." }])
        yield* Effect.promise(() => client.send("a", "Go on."))
      },
      FeedServer.layer({ transcripts: true, canSend: true }),
      Subagents.layerFromPlain(rollcall),
    )
    expect(sent).toEqual([["a", "Go on."]])
  })

  it("a port that is in use fails the Layer", async () => {
    const { port } = (await listening()).server.address()
    await run(function* () {
      expect(yield* Effect.flip(Layer.build(FeedServer.layer({ port })))).toBeInstanceOf(ListenFailed)
    }, Subagents.layer)
  })
})
