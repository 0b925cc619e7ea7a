// The Effect 3 API. It is frozen: what is new goes into `packages/effect`.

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
} from "@agent-rollcall/core/internal/schemas"
export { type FramesLayer, type FramesOptions, layerFrames } from "./frames.ts"
export { type Change, Lagged } from "./bridge.ts"
export { Subagents, type SubagentsService } from "./subagents.ts"
export type { ClientService, ConnectedClientService, LayerOptions, ThreadService } from "./client.ts"
