export { opencode } from "./adapter.ts"
export { connectOpenCode, type OpenCodeClient, type OpenCodeHttpOptions } from "./live/client.ts"
export type { OpenCodeThreadOptions } from "./live/dialect.ts"
export { type OpenCodeProcessOptions, spawnOpenCode } from "./live/process.ts"
