// For an adapter that reads its frames with Schemas, or offers a Layer.

export {
  nullish,
  shapeChecker,
  shapeHandler,
  skippedFrame,
  WireCount,
  WrongShape,
} from "@agent-rollcall/core/internal/shapes"
export { connectedService, scopedClient, tryProvider } from "./client.ts"
