export { claude } from "./adapter.ts"
export {
  type ClaudeClient,
  type ClaudeOptions,
  type ClaudeThread,
  type ClaudeThreadOptions,
  spawnClaude,
} from "./live/client.ts"
export { type QueryHelpers, type QueryLike, tagOf, type WrapOptions, wrapQuery } from "./live/query.ts"
