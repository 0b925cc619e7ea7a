export { acp, type AcpCall, acpCapabilities, type AcpChild, type AcpDialect, acpWith } from "./adapter.ts"
export { type AcpClient, type AcpProcessOptions, type AcpThreadOptions, spawnAcp } from "./live/client.ts"
