import type { ClientOptions, ConnectionClosed, Fields, ProviderError, Rollcall } from "@agent-rollcall/core"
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
import { codex } from "./adapter.ts"
import { connectCodex } from "./live/connect.ts"
import type { CodexClient, CodexProcessOptions, CodexThreadOptions, CodexWebSocketOptions } from "./live/options.ts"
import { spawnCodex } from "./live/spawn.ts"

export interface CodexService extends ClientService<CodexThreadOptions, CodexClient> {
  /** Sends one of Codex's own requests. */
  readonly request: (method: string, params?: Fields) => Effect.Effect<unknown, ProviderError>
  /** Waits until the connection has ended for good. */
  readonly closed: Effect.Effect<ConnectionClosed>
}

const layerOf = <R>(
  connect: (rollcall: Rollcall, onRequest: ClientOptions["onRequest"]) => Promise<CodexClient>,
  handler: LayerOptions<ClientOptions, R>["onRequest"],
): Layer.Layer<Codex, ProviderError, Subagents | R> =>
  Layer.scoped(
    Codex,
    Effect.map(scopedClient<CodexThreadOptions, CodexClient, R>(connect, handler), (client): CodexService => ({
      ...client,
      request: (method, params) => tryProvider(() => client.plain.request(method, params)),
      closed: Effect.promise(() => client.plain.closed),
    })),
  )

/** A live Codex. Closing its Layer's scope stops its trees. */
export class Codex extends Context.Tag("agent-rollcall/Codex")<Codex, CodexService>() {
  /** Runs `codex app-server` for as long as the Layer lives. */
  static readonly layerProcess = <R = never>(
    options: LayerOptions<CodexProcessOptions, R> = {},
  ): Layer.Layer<Codex, ProviderError, Subagents | R> =>
    layerOf((rollcall, onRequest) => spawnCodex(rollcall, { ...options, onRequest }), options.onRequest)

  /** Joins a running app-server, and joins it again after a drop. */
  static readonly layerWebSocket = <R = never>(
    options: LayerOptions<CodexWebSocketOptions, R>,
  ): Layer.Layer<Codex, ProviderError, Subagents | R> =>
    layerOf((rollcall, onRequest) => connectCodex(rollcall, { ...options, onRequest }), options.onRequest)

  /** Feeds the frames of a connection that the app keeps into `Subagents`. */
  static readonly layerFrames = <Frame, E, R>(
    frames: Stream.Stream<Frame, E, R>,
    options?: FramesOptions<Frame>,
  ): Layer.Layer<never, never, Subagents | R> => layerFrames(codex, frames, options)
}
