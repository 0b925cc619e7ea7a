// Everything that one Rollcall holds, and how any part of it reports a problem or a decision.

import type { TranscriptSource, Wants } from "../adapter-contract.ts"
import type { RollcallOptions, StopResult } from "../api.ts"
import { type Clock, systemClock } from "../clock.ts"
import { messageOf } from "../errors.ts"
import { gapOf } from "../lifecycle/spend.ts"
import { type Reason, REASONS, statusOf } from "../lifecycle/status.ts"
import { type Limits, resolveLimits } from "../limits.ts"
import { BoundedMemory } from "../memory.ts"
import type { DiagnosticCode } from "../model.ts"
import { lookupOf, type PriceLookup } from "../prices.ts"
import { KeptTranscripts } from "../transcripts/kept.ts"
import { inMemory, type Keeper } from "./keeper.ts"
import { Outbox } from "./outbox.ts"
import { Overview } from "./overview.ts"
import { makeScope, type Node, publicIdOf, type Root, type Scope, Tree, type TreeLink } from "./tree.ts"

export class State {
  readonly limits: Limits
  readonly clock: Clock
  readonly tree = new Tree()
  readonly outbox = new Outbox()
  readonly scopes = new Map<string, Scope>()
  readonly links = new Set<TreeLink>()
  /** Changed by the frame in hand, and not yet published. */
  readonly touched: Array<Node> = []
  /** The `settled` calls in progress, by what each waits on. */
  readonly waiters = new Map<Node | Root, Set<() => void>>()
  /** Stopped working in the frame in hand, while a `settled` call was in progress. */
  readonly calmed: Array<Node | Root> = []
  /** The Stops in progress. */
  readonly stops = new Map<string, Promise<StopResult>>()
  readonly overview: Overview
  readonly prices: PriceLookup | null
  /** Null unless the app has asked for them. */
  readonly transcripts: KeptTranscripts<Node> | null
  readonly transcriptSources: ReadonlyArray<TranscriptSource>
  readonly wants: Wants
  /** For a guard against silence: called for each sign of life. */
  onHeard: ((node: Node) => void) | null = null
  /** Whether the app has listed tasks or listened to them. Until then, a Stop neither waits for one nor names it. */
  knowsTasks = false
  seq = 0
  isClosed = false
  /** A store puts in its own, before the first frame. */
  keeper: Keeper = inMemory(this)

  constructor({ limits, clock = systemClock, prices, transcripts, transcriptSources = [] }: RollcallOptions) {
    const { tree, outbox } = this
    this.limits = resolveLimits(limits)
    this.clock = clock
    this.overview = new Overview(
      { tree, isLoading: (root) => this.keeper.isLoading(root), sums: new WeakMap() },
      outbox,
    )
    this.prices = prices === undefined ? null : lookupOf(prices)
    this.transcripts = transcripts ? new KeptTranscripts(this.limits) : null
    this.transcriptSources = transcriptSources
    this.wants = {
      get thoughts() {
        return Boolean(transcripts) || outbox.transcript.isHeard
      },
      get deltas() {
        return outbox.deltas.isHeard
      },
    }
  }
}

export const scopeKey = (provider: string, prefix: string): string => JSON.stringify([provider, prefix])

/** An app may give each connection a prefix of its own, and would then keep an adapter's memory for each. */
export function releaseIfUnused(state: State, scope: Scope): void {
  const hasThreads = scope.nodes.size > (scope.hasForgottenRoot ? scope.leftovers.nodes.size : 0)
  if (scope.prefix === "" || hasThreads || scope.links.size > 0) return
  state.scopes.delete(scopeKey(scope.provider, scope.prefix))
  scope.memory.clear()
}

export function addLink(state: State, link: TreeLink): void {
  state.links.add(link)
  link.scope.links.add(link)
}

export const isReleased = (state: State, scope: Scope): boolean =>
  state.scopes.get(scopeKey(scope.provider, scope.prefix)) !== scope

export function scopeFor(state: State, provider: string, prefix: string): Scope {
  const known = state.scopes.get(scopeKey(provider, prefix))
  if (known !== undefined) return known
  const scope = makeScope(provider, prefix, new BoundedMemory(state.limits.adapterMemory))
  state.scopes.set(scopeKey(provider, prefix), scope)
  return scope
}

export function diagnose(
  state: State,
  scope: Scope,
  code: DiagnosticCode,
  message: string,
  line: number | null,
  file?: string,
): void {
  state.outbox.diagnostics.send({ code, message, provider: scope.provider, line, ...(file !== undefined && { file }) })
}

export function trace(state: State, node: Node, signal: string, reason: Reason, line: number | null): void {
  if (!state.outbox.traces.isHeard) return
  const [rule, text] = REASONS[reason]
  state.outbox.traces.send({
    subagentId: publicIdOf(node),
    line,
    signal,
    rule,
    reason: text,
    status: statusOf(node.thread),
    run: node.thread.life.run,
    visible: node.shown !== null,
    usageGap: gapOf(node.thread.spend, node.thread.life),
  })
}

export function reportFailure(state: State, link: TreeLink, what: string, error: unknown): void {
  // A request that the connection's end cut short is no news.
  if (link.control === null) return
  diagnose(state, link.scope, "request_failed", `Could not ${what}: ${link.mask(messageOf(error))}`, null)
  state.outbox.flush()
}
