// For an adapter that reads its frames with Schemas, or offers a Layer.

export { checker, handler, maybe, skipped, WrongShape } from "./decode.ts"
export { scopedClient, tryProvider } from "./service/client.ts"
