import { pi } from "@agent-rollcall/pi-adapter"
import { type FramesLayer, layerFrames } from "./frames.ts"

/** Pi's frames as a Layer. */
export const Pi: {
  /** Reads the frames of a connection that the app keeps. */
  readonly layerFrames: FramesLayer
} = { layerFrames: (frames, options) => layerFrames(pi, frames, options) }
