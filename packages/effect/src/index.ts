// The Effect API.

export type { ClientService, ConnectedClientService, LayerOptions, ThreadService } from "./client.ts"
export { type FramesLayer, type FramesOptions, layerFrames } from "./frames.ts"
export * from "./model.ts"
export { Subagents, type SubagentsService } from "./subagents.ts"
