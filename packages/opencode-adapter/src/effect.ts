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
import { opencode } from "./adapter.ts"
import { connectOpenCode } from "./live/connect.ts"
import type { OpenCodeClient, OpenCodeHttpOptions, OpenCodeThreadOptions } from "./live/options.ts"

export interface OpenCodeService extends ClientService<OpenCodeThreadOptions, OpenCodeClient> {
  /** Sends one of OpenCode's own requests. */
  readonly request: (method: string, params?: Fields) => Effect.Effect<unknown, ProviderError>
  /** Waits until the connection has ended for good. */
  readonly closed: Effect.Effect<ConnectionClosed>
}

/** A live OpenCode. Closing its Layer's scope stops its trees. */
export class OpenCode extends Context.Tag("agent-rollcall/OpenCode")<OpenCode, OpenCodeService>() {
  /** Joins a running `opencode serve`, and joins it again after a drop. */
  static readonly layerHttp = <R = never>(
    options: LayerOptions<OpenCodeHttpOptions, R>,
  ): Layer.Layer<OpenCode, ProviderError, Subagents | R> =>
    Layer.scoped(
      OpenCode,
      Effect.map(
        scopedClient<OpenCodeThreadOptions, OpenCodeClient, R>(
          (rollcall, onRequest) => connectOpenCode(rollcall, { ...options, onRequest }),
          options.onRequest,
        ),
        (client): OpenCodeService => ({
          ...client,
          request: (method, params) => tryProvider(() => client.plain.request(method, params)),
          closed: Effect.promise(() => client.plain.closed),
        }),
      ),
    )

  /** Feeds the events of a stream that the app keeps into `Subagents`. */
  static readonly layerFrames = <Frame, E, R>(
    frames: Stream.Stream<Frame, E, R>,
    options?: FramesOptions<Frame>,
  ): Layer.Layer<never, never, Subagents | R> => layerFrames(opencode, frames, options)
}
