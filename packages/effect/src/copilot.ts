import {
  copilot,
  type CopilotClient,
  type CopilotProcessOptions,
  type CopilotThreadOptions,
  spawnCopilot,
} from "@agent-rollcall/copilot-adapter"
import type { ProviderError } from "@agent-rollcall/core"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { type ConnectedClientService, connectedService, type LayerOptions, scopedClient } from "./client.ts"
import { type FramesLayer, layerFrames } from "./frames.ts"
import type { Subagents } from "./subagents.ts"

/** The Effect face of `CopilotClient`. */
export type CopilotService = ConnectedClientService<CopilotThreadOptions, CopilotClient>

/** A live Copilot CLI. Closing its Layer's scope stops its trees. */
export class Copilot extends Context.Service<Copilot, CopilotService>()("agent-rollcall/Copilot") {
  /** Runs `copilot --headless` for as long as the Layer lives. */
  static readonly layerProcess = <R = never>(
    options: LayerOptions<CopilotProcessOptions, R> = {},
  ): Layer.Layer<Copilot, ProviderError, Subagents | Exclude<R, Scope.Scope>> =>
    Layer.effect(Copilot, Effect.map(scopedClient(spawnCopilot, options), connectedService))

  /** Reads the frames of a connection that the app keeps. */
  static readonly layerFrames: FramesLayer = (frames, options) => layerFrames(copilot, frames, options)
}
