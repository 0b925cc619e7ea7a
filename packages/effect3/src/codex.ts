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
  codex,
  type CodexClient,
  type CodexProcessOptions,
  type CodexThreadOptions,
  type CodexWebSocketOptions,
  connectCodex,
  spawnCodex,
} from "@agent-rollcall/codex-adapter"

/** The Effect face of `CodexClient`. */
export type CodexService = ConnectedClientService<CodexThreadOptions, CodexClient>

/** A live Codex. Closing its Layer's scope stops its trees. */
export class Codex extends Context.Tag("agent-rollcall/Codex")<Codex, CodexService>() {
  /** Runs `codex app-server` for as long as the Layer lives. */
  static readonly layerProcess = <R = never>(
    options: LayerOptions<CodexProcessOptions, R> = {},
  ): Layer.Layer<Codex, ProviderError, Subagents | R> =>
    Layer.scoped(Codex, Effect.map(scopedClient(spawnCodex, options), connectedService))

  /** Joins a running app-server, and joins it again after a drop. */
  static readonly layerWebSocket = <R = never>(
    options: LayerOptions<CodexWebSocketOptions, R>,
  ): Layer.Layer<Codex, ProviderError, Subagents | R> =>
    Layer.scoped(Codex, Effect.map(scopedClient(connectCodex, options), connectedService))

  static readonly layerFrames: FramesLayer = (frames, options) => layerFrames(codex, frames, options)
}
