// Puts a root's stored tree under its draft: the draft is undone where the store knew more, and its inputs are applied
// again on top. The threads stay the same objects, so a Stop or a `settled` that is under way carries on.

import { openingRecordOf } from "../lifecycle/record.ts"
import { isOpen } from "../model.ts"
import { account, applyInput, cutOff } from "../projection/apply.ts"
import { hold, makeRoot, release, revealUnder } from "../projection/membership.ts"
import { asListed, identityOf, isRoot, leaveLink, type Node, type Root } from "../projection/nodes.ts"
import { commit, setUnsettled } from "../projection/publish.ts"
import type { State } from "../projection/state.ts"
import type { Draft, KeptInput } from "./drafts.ts"
import type { StoredRow } from "./journal.ts"
import type { Ledger } from "./ledger.ts"
import { Marks } from "./marks.ts"
import { nodeOf, seenVersions, stateOf } from "./rows.ts"

/** Drafts that are one tree in the store, and what it has of that. */
export interface Group {
  readonly drafts: Array<Draft>
  /** Parents first. */
  readonly rows: Array<StoredRow>
  /** The wanted threads that the store knows under another root id. */
  readonly moves: Map<Node, string>
}

const isUnstored = ({ shown }: Node): boolean => shown?.delivered === null

/** Gives whether the store told anything new. */
export function rebase(state: State, ledger: Ledger, group: Group, inputs: ReadonlyArray<KeptInput>): boolean {
  const { drafts, rows, moves } = group
  const touched = drafts.flatMap(({ nodes }) => [...nodes])
  const drafted = new Set(touched.filter((node) => isUnstored(node) && !ledger.isAhead(node)))
  const stored = new Set<Node | undefined>()
  const news = rows.filter((row) => {
    const node = nodeOf(state, row)
    stored.add(node)
    if (!node?.root || drafted.has(node)) return true
    const base = ledger.drafts.baseOf(node) ?? node
    const isSame = stateOf(base) === row.state
    // A root that was at work before it was shown goes on from what this host saw.
    if (isSame || row.record === null) seenVersions.set(node, row.version ?? 0)
    return !base.isBusy && !ledger.isAhead(node) && !isSame
  })
  const hasNews = news.length + moves.size > 0
  const undone = new Set(hasNews ? [...drafted, ...moves.keys()] : [])
  const formerIds = new Map(Array.from(undone, (node) => [node, node.shown?.record.id]))
  for (const row of news) {
    const node = nodeOf(state, row)
    if (node !== undefined && ledger.drafts.baseOf(node) !== undefined) undone.add(node)
  }
  for (const { node } of hasNews ? inputs : []) if (node.root === null) undone.add(node)

  for (const draft of drafts) {
    ledger.drafts.finish(draft)
    if (rows.length > 0) draft.root.isPartial = false
    storeAgain(state, ledger, draft.root, stored)
    for (const { node, event } of draft.changes) if (!undone.has(node)) ledger.note(node, event)
    for (const { node, tell } of draft.untold) if (!undone.has(node)) tell()
  }
  for (const node of asListed(undone).toReversed()) undo(state, ledger, node)
  const threads = drafts.flatMap(({ root }) => [...root.threads])
  for (const [node, rootId] of moves) moveRoot(state, node, rootId)
  for (const { aliases } of drafts) for (const [alias, { root }] of aliases) if (root) moveRoot(state, alias, root.id)
  const loaded = news.flatMap((row) => ledger.load(row) ?? [])
  for (const row of rows) loadMarks(nodeOf(state, row), row)
  for (const node of threads.filter((thread) => !stored.has(thread))) {
    node.marks?.unsaveAll()
    ledger.note(node)
  }
  for (const node of [...drafts.flatMap(({ wanted }) => [...wanted]), ...touched]) {
    if (isRoot(node) || !undone.has(node)) ledger.note(node)
  }
  if (!hasNews) return false

  const parents = [...threads, ...loaded, ...[...drafted].flatMap((node) => parentNamedBy(node) ?? [])]
  redo(state, parents, undone, inputs)
  for (const [node, formerId] of formerIds) {
    if (node.shown === null || formerId === undefined || node.shown.record.id === formerId) continue
    state.tree.renamed.set(formerId, node)
    state.outbox.changes.send({ subagent: node.shown.record, formerId })
  }
  return true
}

function loadMarks(node: Node | undefined, { marks = [] }: StoredRow): void {
  if (node !== undefined && marks.length > 0) (node.marks ??= new Marks()).loadStored(marks)
}

const parentNamedBy = ({ scope, parentId }: Node): Node | undefined => scope.nodes.get(parentId ?? "")

/** What was pruned while no connection had the root open is still in memory, and its children need their parents. */
function storeAgain(state: State, ledger: Ledger, root: Root, stored: ReadonlySet<Node | undefined>): void {
  if (root.mount !== undefined) return
  for (const node of state.tree.nodesUnder(root.id)) {
    const { shown } = node
    if (shown === null || stored.has(node) || isUnstored(node)) continue
    node.marks?.unsaveAll()
    const { thread, record } = ledger.drafts.baseOf(node) ?? { thread: node.thread, record: shown.record }
    const subagent = record ?? shown.record
    const hasEnded = !isOpen(subagent.status)
    const opening = hasEnded ? openingRecordOf(identityOf(node, shown), thread) : subagent
    ledger.note(node, { type: "started", at: subagent.startedAt ?? 0, subagent: opening })
    if (hasEnded) {
      ledger.note(node, { type: "ended", at: subagent.endedAt ?? 0, subagent, abandoned: thread.work.abandoned })
    }
  }
}

function undo(state: State, { drafts }: Ledger, node: Node): void {
  const base = drafts.baseOf(node)
  const { shown } = node
  drafts.undone(node)
  if (base !== undefined) {
    leaveLink(node)
    release(node)
    node.thread = base.thread
    node.marks = base.marks
    node.replayed = base.replayed
    node.parentId = base.parentId
    node.earlyItems = null
    if (base.link !== null) account(state, node, base.link)
    setUnsettled(state, node, base.isBusy, base.isElsewhere)
  }
  if (shown === null) node.toldTurn = node.thread
  else if (shown.delivered !== null) {
    shown.published = node.thread
    shown.record = base?.record ?? shown.record
  } else {
    setUnsettled(state, node, false, false)
    const { parent } = shown
    const lists = parent.shown ? [parent.shown.children] : [parent.root?.children, parent.root?.mount?.shown?.children]
    for (const siblings of lists) siblings?.splice(siblings.lastIndexOf(node), 1)
    state.tree.children.delete(shown.record.id)
    node.shown = node.root = null
    ;(node.home?.waitlist ?? node.scope.leftovers).add(node)
  }
  if (node.root === null && node.parentId !== null) hold(node, node.parentId)
}

/** The store knows a root by the id that it had first, whatever it is called when it is resumed. */
function moveRoot(state: State, node: Node, rootId: string): void {
  const from = node.root
  if (from === null || from.id === rootId) return
  setUnsettled(state, node, false, false)
  from.threads.delete(node)
  if (from.threads.size === 0 && from.children.length === 0) state.tree.roots.delete(from.id)
  makeRoot(state, node, rootId)
}

function redo(
  state: State,
  parents: ReadonlyArray<Node>,
  undone: ReadonlySet<Node>,
  kept: ReadonlyArray<KeptInput>,
): void {
  const { traces, diagnostics } = state.outbox
  const inputs = kept.filter(({ node }) => undone.has(node))
  traces.isMuted = diagnostics.isMuted = true
  for (const node of parents) {
    revealUnder(state, node, { wire: null, at: node.home?.latestWire ?? null, now: null, line: null })
  }
  for (const [index, { link, node, input, source }] of inputs.entries()) {
    applyInput(state, link, node, input, source)
    if (inputs[index + 1]?.source !== source) commit(state, source.at ?? source.now)
  }
  for (const link of new Set(inputs.map((each) => each.link))) {
    link.setAlarm?.()
    // The draft may have taken for ended what the store knows to be open.
    if (link.end === null) continue
    cutOff(state, link, link.unsettled, link.end)
    commit(state, link.end.at)
  }
  traces.isMuted = diagnostics.isMuted = false
  state.tree.changed()
}
