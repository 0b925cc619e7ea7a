import { Subagents } from "./index.ts"
import { failOn } from "./bridge.ts"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Plain from "@agent-rollcall/feed"
import { createFeed, ListenFailed, serveFeed } from "@agent-rollcall/feed"

const closeOf = (feed: Pick<Plain.Feed, "close">) => Effect.promise(feed.close)

/** A feed of `Subagents` on the app's own server. It closes with its Layer's scope. */
export class Feed extends Context.Tag("agent-rollcall/Feed")<Feed, Omit<Plain.Feed, "close">>() {
  static readonly layer = (options: Plain.FeedOptions): Layer.Layer<Feed, never, Subagents> =>
    Layer.scoped(
      Feed,
      Effect.acquireRelease(
        Effect.map(Subagents, ({ plain }) => createFeed(plain, options)),
        closeOf,
      ),
    )
}

/** A feed of `Subagents` and its page, on loopback. It closes with its Layer's scope. */
export class FeedServer extends Context.Tag("agent-rollcall/FeedServer")<
  FeedServer,
  Omit<Plain.FeedServer, "close">
>() {
  static readonly layer = (options?: Plain.ServeOptions): Layer.Layer<FeedServer, ListenFailed, Subagents> =>
    Layer.scoped(
      FeedServer,
      Effect.acquireRelease(
        Effect.flatMap(Subagents, ({ plain }) => Effect.promise(() => serveFeed(plain, options))).pipe(
          failOn(ListenFailed),
        ),
        closeOf,
      ),
    )
}
