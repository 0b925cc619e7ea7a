import type { ProviderError } from "@agent-rollcall/core"
import { connectedService, scopedClient } from "./client.ts"
import {
  type ConnectedClientService,
  type FramesLayer,
  layerFrames,
  type LayerOptions,
  type Subagents,
} from "./index.ts"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import {
  connectOpenCode,
  opencode,
  type OpenCodeClient,
  type OpenCodeHttpOptions,
  type OpenCodeThreadOptions,
} from "@agent-rollcall/opencode-adapter"

/** The Effect face of `OpenCodeClient`. */
export type OpenCodeService = ConnectedClientService<OpenCodeThreadOptions, OpenCodeClient>

/** A live OpenCode. Closing its Layer's scope stops its trees. */
export class OpenCode extends Context.Tag("agent-rollcall/OpenCode")<OpenCode, OpenCodeService>() {
  /** Joins a running `opencode serve`, and joins it again after a drop. */
  static readonly layerHttp = <R = never>(
    options: LayerOptions<OpenCodeHttpOptions, R>,
  ): Layer.Layer<OpenCode, ProviderError, Subagents | R> =>
    Layer.scoped(OpenCode, Effect.map(scopedClient(connectOpenCode, options), connectedService))

  static readonly layerFrames: FramesLayer = (frames, options) => layerFrames(opencode, frames, options)
}
