export { acp } from "./adapter.ts"
export { type AcpClient, type AcpProcessOptions, type AcpThreadOptions, spawnAcp } from "./live/client.ts"
