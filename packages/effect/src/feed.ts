import { createFeed, ListenFailed, serveFeed } from "@agent-rollcall/feed"
import type * as Plain from "@agent-rollcall/feed"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { failOn } from "./bridge.ts"
import { Subagents } from "./subagents.ts"

const close = (feed: Pick<Plain.Feed, "close">) => Effect.promise(feed.close)

/** A feed of `Subagents` on the app's own server. */
export class Feed extends Context.Service<Feed, Omit<Plain.Feed, "close">>()("agent-rollcall/Feed") {
  /** Serves the feed for as long as the Layer lives. */
  static readonly layer = (options: Plain.FeedOptions): Layer.Layer<Feed, never, Subagents> =>
    Layer.effect(
      Feed,
      Effect.acquireRelease(
        Subagents.useSync(({ plain }) => createFeed(plain, options)),
        close,
      ),
    )
}

/** A feed of `Subagents` and its page, on loopback. */
export class FeedServer extends Context.Service<FeedServer, Omit<Plain.FeedServer, "close">>()(
  "agent-rollcall/FeedServer",
) {
  /** Listens for as long as the Layer lives. */
  static readonly layer = (options?: Plain.ServeOptions): Layer.Layer<FeedServer, ListenFailed, Subagents> =>
    Layer.effect(
      FeedServer,
      Effect.acquireRelease(
        Subagents.use(({ plain }) => Effect.promise(() => serveFeed(plain, options))).pipe(failOn(ListenFailed)),
        close,
      ),
    )
}
