// Threads as a store's rows, and back.

import * as Schema from "effect/Schema"
import { recordOf, withNewFields } from "../lifecycle/record.ts"
import { reduce } from "../lifecycle/reduce.ts"
import { inputsOfRecovery } from "../lifecycle/status.ts"
import type { Thread } from "../lifecycle/thread.ts"
import { defaultLimits } from "../limits.ts"
import { isOpen, type Subagent } from "../model.ts"
import type { UnnumberedEvent } from "../projection/keeper.ts"
import { makeRoot, release } from "../projection/membership.ts"
import { noteAble, place, setUnsettled } from "../projection/publish.ts"
import { ThreadState } from "../projection/snapshot.ts"
import { scopeFor, scopeKey, type State } from "../projection/state.ts"
import { abilities, identityOf, leaveLink, makeNode, type Node, type Root } from "../projection/tree.ts"
import { asItStands, type Base } from "./drafts.ts"
import type { StoredRow, ThreadRow } from "./journal.ts"
import { trailOf, withUncut } from "./marks.ts"

const ReplayedState = Schema.Struct({
  last: Schema.Number,
  uncut: Schema.optional(Schema.Struct({ ...ThreadState.pick("life", "work", "spend").fields, length: Schema.Number })),
})

const decodeState = Schema.decodeUnknownSync(
  Schema.parseJson(
    Schema.Struct({
      parentId: Schema.NullOr(Schema.String),
      thread: ThreadState,
      replayed: Schema.optional(ReplayedState),
    }),
  ),
)

/** The few threads whose key another root had first: see `ThreadKey.variant`. */
export const variants = new WeakMap<Node, string>()

/** The `version` of each row that this host has loaded, and not written since. */
export const seenVersions = new WeakMap<Node, number>()

export const threadIn = (row: ThreadRow): Thread => decodeState(row.state).thread

export const stateOf = ({ parentId, thread, replayed }: Pick<Base, "parentId" | "thread" | "replayed">): string =>
  JSON.stringify({ parentId, thread, replayed })

/** `base` is given for a thread that has moved on in a draft, which is not to be stored yet. */
export function rowOf(node: Node, root: Root, base = asItStands(node)): ThreadRow {
  const { record, isBusy, link, marks } = base
  return {
    provider: node.scope.provider,
    prefix: node.scope.prefix,
    id: node.id,
    variant: variants.get(node),
    rootId: root.id,
    record,
    isBusy,
    isWatched: link?.isWatching,
    state: stateOf(base),
    marks: marks?.offer(),
    version: seenVersions.get(node),
  }
}

/** What recovery makes of a busy row whose writer is gone. The lifecycle decides how it ends. */
export function recoverRow(row: ThreadRow, at: number): { row: ThreadRow; event: UnnumberedEvent | null } {
  const { parentId, thread: before, replayed: left } = decodeState(row.state)
  const thread = inputsOfRecovery(row.id, Boolean(row.isWatched)).reduce(
    (latest, input) => reduce(latest, input, { wire: null, at, now: at }, defaultLimits).thread,
    before,
  )
  // The same input may yet bring its own end, which a crash kept from the store. A watcher's has none.
  const replayed = withUncut(left, before, row.isWatched ? Number.MAX_SAFE_INTEGER : 0)
  const wasOpen = row.record !== null && isOpen(row.record.status)
  const record = wasOpen ? recordOf({ ...withNewFields(row.record), can: abilities(false, false) }, thread) : row.record
  return {
    row: { ...row, record, isBusy: false, state: stateOf({ parentId, thread, replayed }) },
    event: wasOpen && record ? { type: "ended", at, subagent: record, abandoned: thread.work.abandoned } : null,
  }
}

/** The thread in memory that has the row's key. It may be a namesake in another tree. */
export const namesakeOf = ({ scopes }: State, { provider, prefix, id }: ThreadRow): Node | undefined =>
  scopes.get(scopeKey(provider, prefix))?.nodes.get(id)

/** The thread in memory that this row is of, if there is one. */
export function nodeOf(state: State, row: ThreadRow): Node | undefined {
  const isIt = (node: Node | undefined): boolean =>
    node?.id === row.id &&
    node.scope.provider === row.provider &&
    node.scope.prefix === row.prefix &&
    (!node.shown?.delivered || node.shown.record.id === row.record?.id) &&
    // The app never resumes a child, so one that it has just started is another, whatever its id.
    (row.record?.origin !== "app" || Boolean(node.shown?.delivered)) &&
    (node.root === null || (node.root.id === row.rootId && (node.shown === null) === (row.record === null)))
  return [row.record === null ? undefined : state.tree.children.get(row.record.id), namesakeOf(state, row)].find(isIt)
}

/** Frames cannot tell namesakes apart, and go on to reach the one that was here first. */
function addNode(state: State, row: ThreadRow): Node {
  const scope = scopeFor(state, row.provider, row.prefix)
  const node = makeNode(scope, row.id)
  // The app may use the id again, for yet another child.
  const isOutOfReach = scope.nodes.has(node.id) || (row.record?.origin === "app" && row.variant !== undefined)
  if (!isOutOfReach) scope.nodes.set(node.id, node)
  return node
}

function parentOf(state: State, row: ThreadRow, record: Subagent, parentId: string | null): Node | undefined {
  if (record.parentId !== null) return state.tree.children.get(record.parentId)
  const isParent = (thread: Node | undefined): boolean =>
    thread?.id === parentId && thread.shown === null && thread.scope.provider === row.provider
  const named = namesakeOf(state, { ...row, id: parentId ?? "" })
  if (isParent(named) && named?.root?.id === row.rootId) return named
  return [...(state.tree.roots.get(row.rootId)?.threads ?? [])].find(isParent)
}

/**
 * Makes the thread what its row says, with no event. One that another host keeps open counts as this host's only once
 * a frame names it. Gives undefined for a child that has no place in the tree.
 */
export function loadRow(state: State, row: StoredRow): Node | undefined {
  const { parentId, thread, replayed } = decodeState(row.state)
  const { record } = row
  const known = nodeOf(state, row)
  const parent = record === null ? undefined : parentOf(state, row, record, parentId)
  if (record !== null && !known?.shown && (!parent?.root || state.tree.children.has(record.id))) return undefined
  const node = known ?? addNode(state, row)
  if (row.variant !== undefined) variants.set(node, row.variant)
  seenVersions.set(node, row.version ?? 0)
  release(node)
  leaveLink(node)
  node.parentId = parentId
  node.thread = thread
  trailOf(node).replayed = replayed
  if (record === null) {
    if (node.root === null) makeRoot(state, node, row.rootId)
  } else {
    node.waitlist?.delete(node)
    node.earlyItems = null
    node.activeAt = record.lastActivityAt ?? null
    const shown = node.shown ?? (parent?.root ? place(state, node, parent, parent.root, record.id) : null)
    if (shown === null) return undefined
    setUnsettled(state, node, false, row.isElsewhere ?? false)
    shown.published = thread
    shown.record = shown.delivered = recordOf(identityOf(node, shown), thread)
    noteAble(node, shown.record)
  }
  setUnsettled(state, node, false, row.isElsewhere ?? false)
  return node
}
