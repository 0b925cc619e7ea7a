export { claude } from "./adapter.ts"
export {
  type ClaudeClient,
  type ClaudeProcessOptions,
  type ClaudeThread,
  type ClaudeThreadOptions,
  spawnClaude,
} from "./live/client.ts"
export { type QueryHelpers, type QueryLike, tagOf, type WrapOptions, wrapQuery } from "./live/query.ts"
