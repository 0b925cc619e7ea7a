import {
  connectOpenCode,
  opencode,
  type OpenCodeClient,
  type OpenCodeHttpOptions,
  type OpenCodeProcessOptions,
  type OpenCodeThreadOptions,
  spawnOpenCode,
} from "@agent-rollcall/opencode-adapter"
import type { ProviderError } from "@agent-rollcall/core"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { type ConnectedClientService, connectedService, type LayerOptions, scopedClient } from "./client.ts"
import { type FramesLayer, layerFrames } from "./frames.ts"
import type { Subagents } from "./subagents.ts"

/** The Effect face of `OpenCodeClient`. */
export type OpenCodeService = ConnectedClientService<OpenCodeThreadOptions, OpenCodeClient>

/** A live OpenCode. Closing its Layer's scope stops its trees. */
export class OpenCode extends Context.Service<OpenCode, OpenCodeService>()("agent-rollcall/OpenCode") {
  /** Runs `opencode serve` for as long as the Layer lives. */
  static readonly layerProcess = <R = never>(
    options: LayerOptions<OpenCodeProcessOptions, R> = {},
  ): Layer.Layer<OpenCode, ProviderError, Subagents | Exclude<R, Scope.Scope>> =>
    Layer.effect(OpenCode, Effect.map(scopedClient(spawnOpenCode, options), connectedService))

  /** Joins a running `opencode serve`, and joins it again after a drop. */
  static readonly layerHttp = <R = never>(
    options: LayerOptions<OpenCodeHttpOptions, R>,
  ): Layer.Layer<OpenCode, ProviderError, Subagents | Exclude<R, Scope.Scope>> =>
    Layer.effect(OpenCode, Effect.map(scopedClient(connectOpenCode, options), connectedService))

  /** Reads the frames of a connection that the app keeps. */
  static readonly layerFrames: FramesLayer = (frames, options) => layerFrames(opencode, frames, options)
}
