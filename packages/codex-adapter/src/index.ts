export { codex } from "./adapter.ts"
export { connectCodex } from "./live/connect.ts"
export type {
  CodexClient,
  CodexOptions,
  CodexProcessOptions,
  CodexThreadOptions,
  CodexWebSocketOptions,
} from "./live/options.ts"
export { spawnCodex } from "./live/spawn.ts"
