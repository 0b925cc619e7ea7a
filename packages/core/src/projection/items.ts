// What children say and do, on its way to those who listen and into their transcripts.

import { type Input, itemCountOf, runNamedIn } from "../lifecycle/reduce.ts"
import { runNumberOf } from "../lifecycle/runs.ts"
import type { Item, Subagent, Thought } from "../model.ts"
import type { DeltaSignal } from "../signal.ts"
import { keptItemOf } from "../transcripts/kept.ts"
import type { State } from "./state.ts"
import { isRoot, type NewItem, type Node } from "./tree.ts"

export const wantsItems = ({ outbox, wants }: State): boolean => outbox.items.isHeard || wants.thoughts

export function sendItem(state: State, node: Node, { id: subagentId, rootId }: Subagent, given: NewItem): void {
  const { keeper, outbox, transcripts } = state
  const { item, run, at } = given
  keeper.tell(node, () => {
    if (!given.isThought && item.kind !== "reasoning" && item.kind !== "plan")
      outbox.items.send({ subagentId, rootId, run, at, item })
    if (item.kind === "request" || !state.wants.thoughts) return
    const inRun = { ...item, run: given.ownRun }
    outbox.transcript.send({ subagentId, rootId, run: inRun.run, at, item: inRun })
    if (transcripts === null) return
    const kept = keptItemOf(inRun, given.ordinal, state.limits)
    transcripts.add(node, kept)
    keeper.keepItem(node, kept)
  })
}

export function publishItem(state: State, node: Node, item: Item | Thought, input: Input, time: number | null): void {
  if (!wantsItems(state) || isRoot(node)) return
  const { thread, shown } = node
  const ordinal = state.transcripts === null ? 0 : itemCountOf(thread)
  const runKey = runNamedIn(input)?.key
  const isThought = input.type === "thought"
  const timed = { isThought, item, at: time ?? 0, run: thread.life.run, ownRun: runNumberOf(thread, runKey), ordinal }
  if (shown !== null) return sendItem(state, node, shown.record, timed)
  node.earlyItems ??= []
  if (node.earlyItems.push(timed) > state.limits.rememberedIds) node.earlyItems.shift()
}

/** Nothing keeps a delta, so those of a child that is not yet listed are lost. Its whole text follows. */
export function publishDelta(state: State, node: Node, { kind, itemId, text }: DeltaSignal, time: number | null): void {
  const { shown, thread } = node
  if (shown === null || thread.life.end !== null || text === "") return
  const { id: subagentId, rootId } = shown.record
  const delta = { subagentId, rootId, run: thread.life.run, at: time ?? 0, kind, itemId, text }
  state.keeper.tell(node, () => state.outbox.deltas.send(delta))
}
