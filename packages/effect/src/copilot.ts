import { copilot } from "@agent-rollcall/copilot-adapter"
import { type FramesLayer, layerFrames } from "./frames.ts"

/** Copilot's frames as a Layer. */
export const Copilot: {
  /** Reads the frames of a connection that the app keeps. */
  readonly layerFrames: FramesLayer
} = { layerFrames: (frames, options) => layerFrames(copilot, frames, options) }
