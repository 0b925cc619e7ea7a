export { claude } from "./adapter.ts"
export { spawnClaude } from "./live/client.ts"
export type {
  ClaudeClient,
  ClaudeProcessOptions,
  ClaudeThread,
  ClaudeThreadOptions,
  HookVerdict,
  PermissionContext,
  QueryHelpers,
  QueryLike,
  WrapQueryOptions,
} from "./live/options.ts"
export { tagOf, wrapQuery } from "./live/query.ts"
