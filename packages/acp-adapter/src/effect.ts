import type { ConnectionClosed, Fields, ProviderError } from "@agent-rollcall/core"
import { scopedClient, tryProvider } from "@agent-rollcall/core/adapter/effect"
import {
  type ClientService,
  type FramesOptions,
  layerFrames,
  type LayerOptions,
  type Subagents,
} from "@agent-rollcall/core/effect"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Stream from "effect/Stream"
import { acp } from "./adapter.ts"
import type { AcpClient, AcpProcessOptions, AcpThreadOptions } from "./live/options.ts"
import { spawnAcp } from "./live/spawn.ts"

export interface AcpService extends ClientService<AcpThreadOptions, AcpClient> {
  /** Sends one of ACP's own requests. */
  readonly request: (method: string, params?: Fields) => Effect.Effect<unknown, ProviderError>
  /** Waits until the agent has exited. */
  readonly closed: Effect.Effect<ConnectionClosed>
}

/** A live ACP agent. Closing its Layer's scope stops its trees. */
export class Acp extends Context.Tag("agent-rollcall/Acp")<Acp, AcpService>() {
  /** Runs the agent for as long as the Layer lives. */
  static readonly layerProcess = <R = never>(
    options: LayerOptions<AcpProcessOptions, R>,
  ): Layer.Layer<Acp, ProviderError, Subagents | R> =>
    Layer.scoped(
      Acp,
      Effect.map(
        scopedClient<AcpThreadOptions, AcpClient, R>(
          (rollcall, onRequest) => spawnAcp(rollcall, { ...options, onRequest }),
          options.onRequest,
        ),
        (client): AcpService => ({
          ...client,
          request: (method, params) => tryProvider(() => client.plain.request(method, params)),
          closed: Effect.promise(() => client.plain.closed),
        }),
      ),
    )

  /** Feeds the frames of a connection that the app keeps into `Subagents`. */
  static readonly layerFrames = <Frame, E, R>(
    frames: Stream.Stream<Frame, E, R>,
    options?: FramesOptions<Frame>,
  ): Layer.Layer<never, never, Subagents | R> => layerFrames(acp, frames, options)
}
