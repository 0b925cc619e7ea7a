// The plain API of delegation. It shows no Effect type.

import type { Prices, Rollcall, Subagent, Tokens } from "@agent-rollcall/core"
import { brand } from "@agent-rollcall/core/internal"

/** A limit that is left out is no limit. */
export interface Budget {
  /** Input and output together. */
  readonly tokens?: number | undefined
  /** Model calls. */
  readonly steps?: number | undefined
  readonly usd?: number | undefined
}

/** What was spent, as the provider reported it. */
export interface Spend extends Omit<Tokens, "cachedInputTokens"> {
  readonly cachedInputTokens?: number | undefined
  /** The default is 1. */
  readonly steps?: number | undefined
  /** The provider's own figure. Without it, `prices` gives one for `model`. Null if it is part of a bill given to `charge`. */
  readonly usd?: number | null | undefined
  /** The default is the child's. */
  readonly model?: string | undefined
}

/** A model call that has begun. Until it is committed or released, an end makes the child's usage incomplete. */
export interface ModelCall {
  readonly commit: (spent: Spend) => void
  /** It is known to have cost nothing. */
  readonly release: () => void
}

/** What work is given. After the child's end, nothing that is done through it counts. */
export interface WorkContext {
  readonly id: string
  readonly rootId: string
  readonly rollcall: Rollcall
  /** Aborts on a cancel, a timeout, a spent budget, a successor under the same key, and shutdown. */
  readonly signal: AbortSignal
  /** The tier of this run. Null with no role and no default. */
  readonly tier: Tier | null
  /** Those it depends on, in the order of `dependsOn`, with what their work returned. */
  readonly upstream: ReadonlyArray<{ readonly subagent: Subagent; readonly value: unknown }>
  /** What is left to it now. */
  readonly remaining: () => Budget
  /** Throws the signal's reason once it has aborted, and so if the budget is spent. */
  readonly beginCall: () => ModelCall
  /** Commits a call that has already returned. Commit each by itself: several in one are priced as short requests. */
  readonly commit: (spent: Spend) => void
  /** Commits what a provider's own children spent under it: to its budget, and not to its own usage. */
  readonly charge: (spent: Spend) => void
  /** Says that the figures are a lower bound. */
  readonly markIncomplete: (reason?: "partly_reported" | "call_abandoned") => void
  readonly setActivity: (activity: string | null) => void
  /** Says that it only waits for what works under it. It gives up its slot until its next `beginCall`. */
  readonly waitOnChildren: () => void
  /** Starts a child of this child. */
  readonly spawn: <A = string>(spec: Omit<SpawnSpec<A>, "parentId">) => Child<A>
  /** Waits for these children, and gives up its slot meanwhile. Two that wait for each other are not detected. */
  readonly wait: (ids: ReadonlyArray<string>) => Promise<ReadonlyArray<Subagent>>
}

/**
 * What a child does. It completes the child by resolving, once the child's descendants have ended. It fails the child
 * by rejecting, which cancels them. If it commits no call, its usage is `not_reported`.
 */
export type Work<A> = (context: WorkContext) => Promise<A>

/** A provider and a model: one rung of a role. */
export interface Tier {
  /** A key of `runners`, if there are any. */
  readonly provider: string
  readonly model?: string | undefined
}

/** Runs instructions on one provider, and resolves with its answer. */
export interface Runner {
  /** Whether it reports dollars itself. If not, a dollar limit needs a price for its model. */
  readonly reportsUsd: boolean
  readonly run: (instructions: string, context: WorkContext) => Promise<string>
}

/** Give `work`, or `instructions` for a runner, or both: the work is then run, and the instructions are its prompt. */
export interface SpawnSpec<A = string> {
  /** A subagent, or else a root, which is made if it is new. */
  readonly parentId: string
  readonly name: string
  readonly work?: Work<A> | undefined
  readonly instructions?: string | undefined
  readonly role?: string | undefined
  /** Ignored with a role. */
  readonly model?: string | undefined
  /**
   * Unique across all roots, and random by default. An id that is in memory is refused. If only the store has it, the
   * child's id becomes `rootId:id`.
   */
  readonly id?: string | undefined
  /** If the parent has an open child with this key, that one is cancelled and awaited, and then this one starts. */
  readonly key?: string | undefined
  /**
   * Children of this delegation that must complete first. If one does not, this child is cancelled. It shows as waiting
   * on them until it also has a slot.
   */
  readonly dependsOn?: ReadonlyArray<string> | undefined
  /**
   * Set aside from the parent's at spawn, or once its dependencies and its key's predecessor have ended. Without it,
   * the child shares its parent's. A call that overshoots cancels the child, whatever its work then returns.
   */
  readonly budget?: Budget | undefined
  /** The part of its budget that its own children cannot be given. */
  readonly reserve?: Budget | undefined
  /**
   * `work` gives `usd` with every commit, so a dollar limit needs no price. Under such a limit, a call with neither
   * cancels the child.
   */
  readonly reportsUsd?: boolean | undefined
  /** From when it starts to run, over all its tiers. */
  readonly timeoutMs?: number | undefined
  /** Called after the end, which it cannot hold up. */
  readonly onEnd?: ((subagent: Subagent) => unknown) | undefined
}

/** A child that `spawn` started. */
export interface Child<A> {
  readonly id: string
  /** Its last end. It never rejects. `value` is what completed work returned. Work that awaits it gives up its slot. */
  readonly ended: Promise<{ readonly subagent: Subagent; readonly value: A | undefined }>
  readonly cancel: (reason?: string) => Promise<Subagent>
}

/** The options of `createDelegation`. */
export interface DelegationOptions {
  readonly runners?: Readonly<Record<string, Runner>> | undefined
  /**
   * For each role, its tiers. The first is used, and a failure moves to the next as a new run of the same child. Only
   * the last end reaches dependents and the parent.
   */
  readonly roles?: Readonly<Record<string, ReadonlyArray<Tier>>> | undefined
  readonly default?: Tier | undefined
  /**
   * For dollar limits and `costUsd`, where a provider reports no dollars. `estimatedCostUsd` comes from the Rollcall's
   * own `prices`, so give the same to both.
   */
  readonly prices?: Prices | undefined
  /** How many children run at once. The default is 8. */
  readonly concurrency?: number | undefined
  /** How deep children that the app starts may nest. The default is 4. */
  readonly maxDepth?: number | undefined
  /** How many open children one parent may have. The default is 64. */
  readonly maxFanOut?: number | undefined
  /** How long aborted work is awaited before its child ends all the same. The default is 5,000. */
  readonly cancelDeadlineMs?: number | undefined
  /** Tells a parent of each child's last end, once, except during shutdown. */
  readonly notifyParent?: ((parentId: string, subagent: Subagent) => unknown) | undefined
}

/** The children that the app starts itself, in the tree of one Rollcall. */
export interface Delegation {
  readonly rollcall: Rollcall
  /** The names of the roles. */
  readonly roles: ReadonlyArray<string>
  /** Sets what a root's children may spend together. */
  readonly setBudget: (rootId: string, budget: Budget, reserve?: Budget) => void
  /** What a root or a child has left to spend or to give. */
  readonly remaining: (id: string) => Budget
  /** Throws `SpawnRefused`, having started nothing. A child that its parent cannot afford is listed, and cancelled. */
  readonly spawn: <A = string>(spec: SpawnSpec<A>) => Child<A>
  /** Stops all that works under it. Resolves with its end, which is its earlier one if it had ended. */
  readonly cancel: (id: string, reason?: string) => Promise<Subagent>
  /**
   * Resolves with their records once all have had their last end, or at the timeout. An abort rejects, and neither it
   * nor the timeout cancels a child. A `waiterId` that is a child gives up its slot meanwhile. After a timeout it
   * resumes at once, so `concurrency` can be exceeded for a time.
   */
  readonly wait: (
    ids: ReadonlyArray<string>,
    options?: {
      readonly timeoutMs?: number | undefined
      readonly waiterId?: string | undefined
      readonly signal?: AbortSignal | undefined
    },
  ) => Promise<ReadonlyArray<Subagent>>
  /** Cancels every open child, and waits for their ends. */
  readonly close: () => Promise<void>
}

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
