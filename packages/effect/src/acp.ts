import {
  type AcpClient,
  type AcpDialect,
  type AcpProcessOptions,
  type AcpThreadOptions,
  acpWith,
  spawnAcp,
} from "@agent-rollcall/acp-adapter"
import type { ProviderError } from "@agent-rollcall/core"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import { type ConnectedClientService, connectedService, type LayerOptions, scopedClient } from "./client.ts"
import { type FramesOptions, layerFrames } from "./frames.ts"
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
  static readonly layerFrames = <Frame, E = never, R = never>(
    frames: Stream.Stream<Frame, E, R> | AsyncIterable<Frame>,
    options?: FramesOptions<Frame> & { readonly dialects?: ReadonlyArray<AcpDialect> | undefined },
  ): Layer.Layer<never, never, Subagents | Exclude<R, Scope.Scope>> =>
    layerFrames(acpWith(options?.dialects ?? []), frames, options)
}
