import {
  codex,
  type CodexClient,
  type CodexProcessOptions,
  type CodexThreadOptions,
  type CodexWebSocketOptions,
  connectCodex,
  spawnCodex,
} from "@agent-rollcall/codex-adapter"
import type { ProviderError } from "@agent-rollcall/core"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { type ConnectedClientService, connectedService, type LayerOptions, scopedClient } from "./client.ts"
import { type FramesLayer, layerFrames } from "./frames.ts"
import type { Subagents } from "./subagents.ts"

/** The Effect face of `CodexClient`. */
export type CodexService = ConnectedClientService<CodexThreadOptions, CodexClient>

/** A live Codex. Closing its Layer's scope stops its trees. */
export class Codex extends Context.Service<Codex, CodexService>()("agent-rollcall/Codex") {
  /** Runs `codex app-server` for as long as the Layer lives. */
  static readonly layerProcess = <R = never>(
    options: LayerOptions<CodexProcessOptions, R> = {},
  ): Layer.Layer<Codex, ProviderError, Subagents | Exclude<R, Scope.Scope>> =>
    Layer.effect(Codex, Effect.map(scopedClient(spawnCodex, options), connectedService))

  /** Joins a running app-server, and joins it again after a drop. */
  static readonly layerWebSocket = <R = never>(
    options: LayerOptions<CodexWebSocketOptions, R>,
  ): Layer.Layer<Codex, ProviderError, Subagents | Exclude<R, Scope.Scope>> =>
    Layer.effect(Codex, Effect.map(scopedClient(connectCodex, options), connectedService))

  /** Reads the frames of a connection that the app keeps. */
  static readonly layerFrames: FramesLayer = (frames, options) => layerFrames(codex, frames, options)
}
