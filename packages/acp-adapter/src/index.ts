export { acp } from "./adapter.ts"
export type { AcpClient, AcpProcessOptions, AcpThreadOptions } from "./live/options.ts"
export { spawnAcp } from "./live/spawn.ts"
