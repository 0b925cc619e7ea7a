import { brand } from "@agent-rollcall/core/internal"

/** Why a spawn was refused. */
export type SpawnRefusedReason =
  | "invalid"
  | "unknown_role"
  | "no_runner"
  | "unknown_dependency"
  | "cycle"
  | "parent_ended"
  | "too_deep"
  | "too_many"
  | "unmeasurable"
  | "closed"

/** Nothing was started. The message says what to change, in words that a model can act on too. */
export class SpawnRefused extends Error {
  static {
    brand(this, "SpawnRefused")
  }
  readonly _tag = "SpawnRefused"
  override readonly name = "SpawnRefused"
  readonly reason: SpawnRefusedReason

  constructor(reason: SpawnRefusedReason, message: string) {
    super(message)
    this.reason = reason
  }
}
