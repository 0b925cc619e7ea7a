import { type FramesOptions, layerFrames, type Subagents } from "@agent-rollcall/core/effect"
import type * as Layer from "effect/Layer"
import type * as Stream from "effect/Stream"
import { claude } from "./adapter.ts"

export const Claude = {
  /** Feeds the frames of a connection that the app keeps into `Subagents`. */
  layerFrames: <Frame, E, R>(
    frames: Stream.Stream<Frame, E, R>,
    options?: FramesOptions<Frame>,
  ): Layer.Layer<never, never, Subagents | R> => layerFrames(claude, frames, options),
}
