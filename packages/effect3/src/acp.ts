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
  acp,
  type AcpClient,
  type AcpProcessOptions,
  type AcpThreadOptions,
  spawnAcp,
} from "@agent-rollcall/acp-adapter"

/** The Effect face of `AcpClient`. */
export type AcpService = ConnectedClientService<AcpThreadOptions, AcpClient>

/** A live ACP agent. Closing its Layer's scope stops its trees. */
export class Acp extends Context.Tag("agent-rollcall/Acp")<Acp, AcpService>() {
  /** Runs the agent for as long as the Layer lives. */
  static readonly layerProcess = <R = never>(
    options: LayerOptions<AcpProcessOptions, R>,
  ): Layer.Layer<Acp, ProviderError, Subagents | R> =>
    Layer.scoped(Acp, Effect.map(scopedClient(spawnAcp, options), connectedService))

  static readonly layerFrames: FramesLayer = (frames, options) => layerFrames(acp, frames, options)
}
