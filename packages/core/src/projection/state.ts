import type { Clock } from "../clock.ts"
import type { Moment } from "../lifecycle/life.ts"
import { statusOf } from "../lifecycle/record.ts"
import { type Reason, REASONS } from "../lifecycle/rules.ts"
import type { Limits } from "../limits.ts"
import type { DiagnosticCode } from "../model.ts"
import { BoundedMemory } from "./memory.ts"
import { type Link, makeScope, type Node, publicIdOf, type Scope } from "./nodes.ts"
import { Outbox } from "./outbox.ts"
import { Tree } from "./tree.ts"

/** Everything that one Rollcall holds. */
export interface State {
  readonly limits: Limits
  readonly clock: Clock
  readonly tree: Tree
  readonly outbox: Outbox
  readonly scopes: Array<Scope>
  readonly links: Set<Link>
  /** Changed by the frame in hand, and not yet published. */
  readonly touched: Array<Node>
  seq: number
}

/** Where and when a change came from. */
export interface Source extends Moment {
  readonly line: number | null
}

export const makeState = (limits: Limits, clock: Clock): State => ({
  limits,
  clock,
  tree: new Tree(),
  outbox: new Outbox(),
  scopes: [],
  links: new Set(),
  touched: [],
  seq: 0,
})

export function scopeFor(state: State, provider: string, prefix: string): Scope {
  const known = state.scopes.find((scope) => scope.provider === provider && scope.prefix === prefix)
  if (known !== undefined) return known
  const scope = makeScope(provider, prefix, new BoundedMemory(state.limits.adapterMemory))
  state.scopes.push(scope)
  return scope
}

export function diagnose(state: State, scope: Scope, code: DiagnosticCode, message: string, line: number | null): void {
  state.outbox.diagnostics.send({ code, message, provider: scope.provider, line })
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
  })
}
