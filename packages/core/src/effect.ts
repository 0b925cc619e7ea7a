// The Effect face.

export * from "./schemas.ts"
export { type FramesOptions, layerFrames } from "./service/frames.ts"
export { type Change, Lagged } from "./service/streams.ts"
export { Subagents, type SubagentsService } from "./service/subagents.ts"
export type { ClientService, LayerOptions, ThreadService } from "./service/client.ts"
