import type { ProviderError } from "@agent-rollcall/core"
import { scopedClient } from "@agent-rollcall/core/adapter/effect"
import {
  type ClientService,
  type FramesOptions,
  layerFrames,
  type LayerOptions,
  type Subagents,
} from "@agent-rollcall/core/effect"
import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import type * as Stream from "effect/Stream"
import { claude } from "./adapter.ts"
import { type ClaudeClient, type ClaudeProcessOptions, type ClaudeThreadOptions, spawnClaude } from "./live/client.ts"

export type ClaudeService = ClientService<ClaudeThreadOptions, ClaudeClient>

export class Claude extends Context.Tag("agent-rollcall/Claude")<Claude, ClaudeService>() {
  /** Runs `claude`, one process for each thread. Closing the scope stops their children and ends them. */
  static readonly layerProcess = <R = never>(
    options: LayerOptions<ClaudeProcessOptions, R> = {},
  ): Layer.Layer<Claude, ProviderError, Subagents | R> =>
    Layer.scoped(
      Claude,
      scopedClient<ClaudeThreadOptions, ClaudeClient, R>(
        (rollcall, onRequest) => spawnClaude(rollcall, { ...options, onRequest }),
        options.onRequest,
      ),
    )

  /** Feeds the frames of a connection that the app keeps into `Subagents`. */
  static readonly layerFrames = <Frame, E, R>(
    frames: Stream.Stream<Frame, E, R>,
    options?: FramesOptions<Frame>,
  ): Layer.Layer<never, never, Subagents | R> => layerFrames(claude, frames, options)
}
