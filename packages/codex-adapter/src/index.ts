export { codex } from "./adapter.ts"
export { connectCodex, spawnCodex } from "./live/client.ts"
export type {
  CodexClient,
  CodexOptions,
  CodexProcessOptions,
  CodexThreadOptions,
  CodexWebSocketOptions,
} from "./live/options.ts"
