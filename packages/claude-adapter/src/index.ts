export { claude } from "./adapter.ts"
export {
  type ClaudeClient,
  type ClaudeOptions,
  type ClaudeThread,
  type ClaudeThreadOptions,
  spawnClaude,
} from "./live/client.ts"
