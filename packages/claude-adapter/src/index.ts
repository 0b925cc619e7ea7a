export { claude } from "./adapter.ts"
export {
  type ClaudeClient,
  type ClaudeProcessOptions,
  type ClaudeThread,
  type ClaudeThreadOptions,
  spawnClaude,
} from "./live/client.ts"
export {
  type PermissionContext,
  type QueryHelpers,
  type QueryLike,
  tagOf,
  wrapQuery,
  type WrapQueryOptions,
} from "./live/query.ts"
export type { HookVerdict } from "./live/verdict.ts"
