// For an adapter that reads its frames with Schemas, or offers a Layer.

export { nullish, shapeChecker, shapeHandler, skippedFrame, WireCount, WrongShape } from "./decode.ts"
export { connectedService, scopedClient, tryProvider } from "./service/client.ts"
