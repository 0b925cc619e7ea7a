// Puts a root's stored tree under its draft: the draft is undone where the store knew more, and its inputs are applied
// again on top. The threads stay the same objects, so a Stop or a `settled` that is under way carries on.

import { openingRecordOf } from "../lifecycle/record.ts"
import { isOpen } from "../model.ts"
import { account, applyInput, cutOff } from "../projection/apply.ts"
import { holdForParent, makeRoot, release, revealUnder } from "../projection/membership.ts"
import { commit, setUnsettled } from "../projection/publish.ts"
import { scopeKey, type State } from "../projection/state.ts"
import { asListed, identityOf, isRoot, leaveLink, type Node, type Root } from "../projection/tree.ts"
import { asItStands, type Change, type Draft, type KeptInput, type Uncommitted } from "./drafts.ts"
import type { StoredRow } from "./journal.ts"
import { isOthers, Marks, trailOf } from "./marks.ts"
import { namesakeOf, nodeOf, seenVersions, stateOf } from "./rows.ts"

/** The threads that are not visible, and would be with this row: its own, and those that are registered under it. */
function hiddenAt(state: State, row: StoredRow): Set<Node> {
  const scope = state.scopes.get(scopeKey(row.provider, row.prefix))
  const hidden = new Set(scope?.heldUnder.get(row.id))
  for (const { id } of hidden) for (const held of scope?.heldUnder.get(id) ?? []) hidden.add(held)
  const own = namesakeOf(state, row)
  return own?.root === null ? hidden.add(own) : hidden
}

/**
 * Sorts the rows of one load by the drafts that they belong under.
 * `asked` are the root threads that were loaded. A draft that has since come to want more waits for the next load.
 */
export function loadDrafts(
  state: State,
  ledger: Uncommitted,
  asked: ReadonlySet<Node>,
  rows: ReadonlyArray<StoredRow>,
): void {
  const trees = new Map<string, Array<StoredRow>>()
  const homes = new Map<Node, string>()
  for (const row of rows) {
    if (!trees.get(row.rootId)?.push(row)) trees.set(row.rootId, [row])
    const thread = row.record === null ? namesakeOf(state, row) : undefined
    if (thread?.root && homes.get(thread) !== thread.root.id) homes.set(thread, row.rootId)
  }

  const groupOfHome = new Map<string, Group>()
  const groupOfDraft = new Map<Draft | undefined, Group>()
  const groupOfHidden = new Map<Node, Group>()
  for (const draft of ledger.drafts.all()) {
    const wanted = Array.from(draft.wanted, (thread) => ({ thread, home: homes.get(thread) ?? draft.root.id }))
    if (!wanted.every(({ thread }) => asked.has(thread) || homes.has(thread))) continue
    const group: Group = wanted.flatMap(({ home }) => groupOfHome.get(home) ?? [])[0] ?? {
      drafts: [],
      rows: [],
      moves: new Map(),
    }
    group.drafts.push(draft)
    groupOfDraft.set(draft, group)
    for (const { thread, home } of wanted) {
      if (home !== draft.root.id) group.moves.set(thread, home)
      if (groupOfHome.get(home) === group) continue
      groupOfHome.set(home, group)
      for (const row of trees.get(home) ?? []) {
        group.rows.push(row)
        for (const node of hiddenAt(state, row)) groupOfHidden.set(node, group)
      }
    }
  }

  const inputs = ledger.drafts.inputsBy((node) =>
    node.root === null ? groupOfHidden.get(node) : groupOfDraft.get(ledger.drafts.of(node)),
  )
  let hasNews = false
  for (const group of new Set(groupOfDraft.values())) {
    hasNews = rebase(state, ledger, group, inputs.get(group) ?? []) || hasNews
    for (const { wanted, root } of group.drafts) for (const thread of wanted) ledger.claims.loaded(thread, root)
  }
  ledger.drafts.tidy()
  if (hasNews) state.outbox.restored.send()
}

/** Drafts that are one tree in the store, and what it has of that. */
interface Group {
  readonly drafts: Array<Draft>
  /** Parents first. */
  readonly rows: Array<StoredRow>
  /** The wanted threads that the store knows under another root id. */
  readonly moves: Map<Node, string>
}

const isUnstored = ({ shown }: Node): boolean => shown?.delivered === null

/** Gives whether the store told anything new. */
function rebase(state: State, ledger: Uncommitted, group: Group, inputs: ReadonlyArray<KeptInput>): boolean {
  const { drafts, rows, moves } = group
  const touched = drafts.flatMap(({ nodes }) => [...nodes])
  const drafted = new Set(touched.filter((node) => isUnstored(node) && !ledger.isAhead(node)))
  const stored = new Set<Node | undefined>()
  const news = rows.filter((row) => {
    const node = nodeOf(state, row)
    stored.add(node)
    if (!node?.root || drafted.has(node)) return true
    const base = ledger.drafts.baseOf(node) ?? asItStands(node)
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

  const replaced = new Set(news.map((row) => nodeOf(state, row)))
  const stands = ({ node, isAside }: Change): boolean =>
    !undone.has(node) && !(isAside && (replaced.has(node) || !stored.has(node)))

  for (const draft of drafts) {
    ledger.drafts.finish(draft)
    if (rows.length > 0) draft.root.isPartial = false
    storeAgain(state, ledger, draft.root, stored)
    for (const { node, event, thread } of draft.changes.filter(stands)) ledger.note(node, event, thread)
    for (const { node, tell } of draft.untold) if (!undone.has(node)) tell()
  }
  for (const node of asListed(undone).toReversed()) undo(state, ledger, node)
  const threads = drafts.flatMap(({ root }) => [...root.threads])
  for (const [node, rootId] of moves) moveRoot(state, node, rootId)
  for (const { aliases } of drafts) for (const [alias, { root }] of aliases) if (root) moveRoot(state, alias, root.id)
  const loaded = news.flatMap((row) => ledger.load(row) ?? [])
  for (const row of rows) loadMarks(nodeOf(state, row), row)
  putFirst(rows.flatMap((row) => (row.record === null && nodeOf(state, row)) || []))
  for (const node of threads.filter((thread) => !stored.has(thread))) {
    trailOf(node).marks?.unsaveAll()
    ledger.note(node)
  }
  for (const node of [...drafts.flatMap(({ wanted }) => [...wanted]), ...touched]) {
    // To write its row would hide it from the recovery of the host that has it.
    if (!isOthers(node) && (isRoot(node) || !undone.has(node))) ledger.note(node)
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

/** A root's record follows the order of its threads, which must not depend on which of them was resumed. */
export function putFirst(threads: ReadonlyArray<Node>): void {
  for (const root of new Set(threads.flatMap((thread) => thread.root ?? []))) {
    const ordered = [...threads.filter((thread) => root.threads.has(thread)), ...root.threads]
    root.threads.clear()
    for (const thread of ordered) root.threads.add(thread)
  }
}

function loadMarks(node: Node | undefined, { marks = [] }: StoredRow): void {
  if (node !== undefined && marks.length > 0) (trailOf(node).marks ??= new Marks()).loadStored(marks)
}

const parentNamedBy = ({ scope, parentId }: Node): Node | undefined => scope.nodes.get(parentId ?? "")

/** What was pruned while no connection had the root open is still in memory, and its children need their parents. */
function storeAgain(state: State, ledger: Uncommitted, root: Root, stored: ReadonlySet<Node | undefined>): void {
  if (root.mount !== undefined) return
  for (const node of state.tree.nodesUnder(root.id)) {
    const { shown } = node
    if (shown === null || stored.has(node) || isUnstored(node)) continue
    trailOf(node).marks?.unsaveAll()
    const { thread, record } = ledger.drafts.baseOf(node) ?? { thread: node.thread, record: shown.record }
    const subagent = record ?? shown.record
    const hasEnded = !isOpen(subagent.status)
    const opening = hasEnded ? openingRecordOf(identityOf(node, shown), thread) : subagent
    ledger.note(node, { type: "started", at: subagent.startedAt ?? 0, subagent: opening })
    if (hasEnded) {
      ledger.note(node, { type: "ended", at: subagent.endedAt ?? 0, subagent, abandoned: thread.work.abandoned })
    }
    for (const item of state.transcripts?.of(node) ?? []) ledger.keep(node, item)
  }
}

function undo(state: State, { drafts }: Uncommitted, node: Node): void {
  const base = drafts.baseOf(node)
  const { shown } = node
  drafts.undone(node)
  if (base !== undefined) {
    leaveLink(node)
    release(node)
    node.thread = base.thread
    trailOf(node).marks = base.marks
    trailOf(node).replayed = base.replayed
    node.parentId = base.parentId
    node.activeAt = base.record?.lastActivityAt ?? null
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
  if (node.root === null && node.parentId !== null) holdForParent(node, node.parentId)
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
