import type { ConnectedClient, ThreadOptions } from "agent-rollcall-core"
import type { ConnectedClientService, LayerOptions } from "agent-rollcall-effect"
import { connectedService, scopedClient } from "agent-rollcall-effect/adapter"
import { Context, Effect, Layer } from "effect"
import { type AcmeOptions, spawnAcme } from "./client.ts"

export class Acme extends Context.Service<Acme, ConnectedClientService<ThreadOptions, ConnectedClient>>()("Acme") {
  /** Runs Acme for as long as the Layer lives. Closing its scope stops Acme's trees. */
  static readonly layerProcess = <R = never>(options: LayerOptions<AcmeOptions, R> = {}) =>
    Layer.effect(Acme, Effect.map(scopedClient(spawnAcme, options), connectedService))
}
