import {
  claude,
  type ClaudeClient,
  type ClaudeProcessOptions,
  type ClaudeThreadOptions,
  spawnClaude,
} from "@agent-rollcall/claude-adapter"
import type { ProviderError } from "@agent-rollcall/core"
import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { type ClientService, type LayerOptions, scopedClient } from "./client.ts"
import { type FramesLayer, layerFrames } from "./frames.ts"
import type { Subagents } from "./subagents.ts"

/** The Effect face of `ClaudeClient`. */
export type ClaudeService = ClientService<ClaudeThreadOptions, ClaudeClient>

/** A live Claude Code. Closing its Layer's scope stops its trees. */
export class Claude extends Context.Service<Claude, ClaudeService>()("agent-rollcall/Claude") {
  /** Runs `claude`, one process for each thread. */
  static readonly layerProcess = <R = never>(
    options: LayerOptions<ClaudeProcessOptions, R> = {},
  ): Layer.Layer<Claude, ProviderError, Subagents | Exclude<R, Scope.Scope>> =>
    Layer.effect(Claude, scopedClient(spawnClaude, options))

  /** Reads the frames of a connection that the app keeps. */
  static readonly layerFrames: FramesLayer = (frames, options) => layerFrames(claude, frames, options)
}
