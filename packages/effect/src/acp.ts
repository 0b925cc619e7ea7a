import {
  acp,
  type AcpClient,
  type AcpProcessOptions,
  type AcpThreadOptions,
  spawnAcp,
} from "@agent-rollcall/acp-adapter"
import type { ProviderError } from "@agent-rollcall/core"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { type ConnectedClientService, connectedService, type LayerOptions, scopedClient } from "./client.ts"
import { type FramesLayer, layerFrames } from "./frames.ts"
import type { Subagents } from "./subagents.ts"

/** The Effect face of `AcpClient`. */
export type AcpService = ConnectedClientService<AcpThreadOptions, AcpClient>

/** A live ACP agent. Closing its Layer's scope stops its trees. */
export class Acp extends Context.Service<Acp, AcpService>()("agent-rollcall/Acp") {
  /** Runs the agent for as long as the Layer lives. */
  static readonly layerProcess = <R = never>(
    options: LayerOptions<AcpProcessOptions, R>,
  ): Layer.Layer<Acp, ProviderError, Subagents | Exclude<R, Scope.Scope>> =>
    Layer.effect(Acp, Effect.map(scopedClient(spawnAcp, options), connectedService))

  /** Reads the frames of a connection that the app keeps. */
  static readonly layerFrames: FramesLayer = (frames, options) => layerFrames(acp, frames, options)
}
