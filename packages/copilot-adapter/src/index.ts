export { copilot } from "./adapter.ts"
export { spawnCopilot } from "./live/client.ts"
export type { CopilotClient, CopilotProcessOptions, CopilotThreadOptions } from "./live/options.ts"
export { attachCopilotSession, type CopilotSdkSession } from "./sdk.ts"
