// The Effect face.

export {
  Abandoned,
  EndCause,
  EndStatus,
  IncompleteReason,
  Item,
  ItemEvent,
  Status,
  Subagent,
  SubagentEvent,
  Tokens,
  Usage,
  WaitReason,
} from "./schemas.ts"
export { type FramesLayer, type FramesOptions, layerFrames } from "./service/frames.ts"
export { type Change, Lagged } from "./service/streams.ts"
export { Subagents, type SubagentsService } from "./service/subagents.ts"
export type { ClientService, ConnectedClientService, LayerOptions, ThreadService } from "./service/client.ts"
