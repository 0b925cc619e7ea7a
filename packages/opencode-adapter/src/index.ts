export { opencode } from "./adapter.ts"
export { connectOpenCode } from "./live/connect.ts"
export type { OpenCodeClient, OpenCodeHttpOptions, OpenCodeThreadOptions } from "./live/options.ts"
