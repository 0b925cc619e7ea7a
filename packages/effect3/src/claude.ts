import type { ProviderError } from "@agent-rollcall/core"
import { scopedClient } from "./client.ts"
import { type ClientService, type FramesLayer, layerFrames, type LayerOptions, type Subagents } from "./index.ts"
import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import {
  claude,
  type ClaudeClient,
  type ClaudeProcessOptions,
  type ClaudeThreadOptions,
  spawnClaude,
} from "@agent-rollcall/claude-adapter"

/** The Effect face of `ClaudeClient`. */
export type ClaudeService = ClientService<ClaudeThreadOptions, ClaudeClient>

/** A live Claude Code. Closing its Layer's scope stops its trees. */
export class Claude extends Context.Tag("agent-rollcall/Claude")<Claude, ClaudeService>() {
  /** Runs `claude`, one process for each thread. */
  static readonly layerProcess = <R = never>(
    options: LayerOptions<ClaudeProcessOptions, R> = {},
  ): Layer.Layer<Claude, ProviderError, Subagents | R> => Layer.scoped(Claude, scopedClient(spawnClaude, options))

  static readonly layerFrames: FramesLayer = (frames, options) => layerFrames(claude, frames, options)
}
