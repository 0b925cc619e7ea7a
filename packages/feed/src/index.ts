// The plain API of the feed's server. It shows no Effect type.

export { type PageFileOptions, type PageRecorder, recordPage } from "./page/document.ts"
export {
  type Access,
  type CommonFeedOptions,
  type Feed,
  type FeedLimits,
  type FeedOptions,
  type FeedServer,
  type FeedSource,
  ListenFailed,
  type LiveSource,
  type ServeOptions,
  type SourceExtras,
  SourceFailed,
  type StoredSource,
} from "./server/api.ts"
export { createFeed } from "./server/feed.ts"
export { serveFeed } from "./server/serve.ts"
