// The plain API of the feed's server. It shows no Effect type.

export { type PageFileOptions, type PageRecorder, recordPage } from "./page/document.ts"
export type {
  Access,
  CommonFeedOptions,
  Feed,
  FeedLimits,
  FeedOptions,
  FeedServer,
  FeedSource,
  LiveSource,
  ServeOptions,
  StoredSource,
} from "./server/api.ts"
export { ListenFailed, SourceFailed } from "./server/errors.ts"
export { createFeed } from "./server/feed.ts"
export { serveFeed } from "./server/serve.ts"
