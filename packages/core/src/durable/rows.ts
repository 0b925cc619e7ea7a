// Threads as a store's rows, and back.

import { parseJson } from "../json.ts"
import { recordOf, withNewFields } from "../lifecycle/record.ts"
import { reduce } from "../lifecycle/reduce.ts"
import { inputsOfRecovery } from "../lifecycle/status.ts"
import { hasOpenTasks, withTasksCutOff } from "../lifecycle/tasks.ts"
import { type Thread, threadWith } from "../lifecycle/thread.ts"
import { defaultLimits } from "../limits.ts"
import { isOpen, type Subagent } from "../model.ts"
import type { UnnumberedEvent } from "../projection/keeper.ts"
import { makeRoot, release } from "../projection/membership.ts"
import { noteAble, place, setUnsettled } from "../projection/publish.ts"
import { RowState } from "../projection/saved-schemas.ts"
import { scopeFor, scopeKey, type State } from "../projection/state.ts"
import { abilities, identityOf, leaveLink, makeNode, type Node, type Root } from "../projection/tree.ts"
import { shapeDecoder, WrongShape } from "../shapes.ts"
import type { KeptItem } from "../transcripts/kept.ts"
import { asItStands, type Base } from "./drafts.ts"
import type { StoredRow, ThreadKey, ThreadRow } from "./journal.ts"
import { tendedElsewhere, trailOf, withUncut } from "./marks.ts"

const decodeRowState = shapeDecoder(RowState)

function decodeState(json: string): RowState {
  const state = decodeRowState(parseJson(json))
  if (state instanceof WrongShape) throw new Error(`The stored state of a thread is damaged: ${state.problem}`)
  return state
}

/** The few threads whose key another root had first: see `ThreadKey.variant`. */
export const variants = new WeakMap<Node, string>()

/** The `version` of each row that this host has loaded, and not written since. */
export const seenVersions = new WeakMap<Node, number>()

export const threadIn = (row: ThreadRow): Thread => decodeState(row.state).thread

/** The provider's id of its parent. */
export const parentIdIn = (row: ThreadRow): string | null => decodeState(row.state).parentId

export const stateOf = ({ parentId, thread, replayed }: Pick<Base, "parentId" | "thread" | "replayed">): string =>
  JSON.stringify({ parentId, thread, replayed })

/** A timer is held by the provider's process, which this host has only while the connection lasts. */
export const isTended = ({ home }: Node, thread: Thread): boolean =>
  hasOpenTasks(thread) || (thread.willWake === "timer" && Boolean(home?.isAttached))

export function keyOfNode(node: Node): ThreadKey {
  const { provider, prefix } = node.scope
  return { provider, prefix, id: node.id, variant: variants.get(node) }
}

/** `base` is given for a thread that has moved on in a draft, which is not to be stored yet. */
export function rowOf(node: Node, root: Root, items?: ReadonlyArray<KeptItem>, base = asItStands(node)): ThreadRow {
  const { record, thread, isBusy, link, marks } = base
  const mount = root.mount?.shown?.record
  return {
    provider: node.scope.provider,
    prefix: node.scope.prefix,
    id: node.id,
    variant: variants.get(node),
    rootId: root.id,
    record,
    isBusy,
    isWatched: link?.isWatching,
    isTended: isTended(node, thread),
    tasks: thread.extras?.tasks && (node.home?.control?.stopTask ? "stoppable" : "listed"),
    mount: mount && { rootId: mount.rootId, subagentId: mount.id },
    items,
    state: stateOf(base),
    marks: marks?.offer(),
    version: seenVersions.get(node),
  }
}

const UNABLE = abilities(false, false)

/** The lifecycle decides how it ends. What was only watched may go on, so its end is not known. */
function recoverThread({ id, isBusy, isWatched = false }: ThreadRow, before: Thread, at: number): Thread {
  const moment = { wire: null, at, now: at }
  const bare = withTasksCutOff(before, isWatched ? "connection_lost" : "host_restarted", moment)
  return (isBusy ? inputsOfRecovery(id, isWatched) : []).reduce(
    (latest, input) => reduce(latest, input, moment, defaultLimits).thread,
    bare.willWake === "timer" && !isWatched ? threadWith(bare, { willWake: undefined }) : bare,
  )
}

function recoveryEventOf(stored: Subagent, thread: Thread, at: number): UnnumberedEvent | null {
  const record = withNewFields(stored)
  const unable = { ...record, can: UNABLE }
  if (isOpen(record.status)) {
    return { type: "ended", at, subagent: recordOf(unable, thread), abandoned: thread.work.abandoned }
  }
  return record.can.stop || record.can.send ? { type: "updated", at, subagent: unable } : null
}

/** What recovery makes of a row whose writer is gone: its work ends, and nothing can be asked of it. */
export function recoverRow(row: ThreadRow, at: number): { row: ThreadRow; event: UnnumberedEvent | null } {
  const { parentId, thread: before, replayed: left } = decodeState(row.state)
  const thread = recoverThread(row, before, at)
  // The same input may yet bring its own end, which a crash kept from the store. A watcher's has none.
  const wasCut = row.isBusy || hasOpenTasks(before)
  const replayed = wasCut ? withUncut(left, before, row.isWatched ? Number.MAX_SAFE_INTEGER : 0) : left
  const event = row.record && recoveryEventOf(row.record, thread, at)
  const ended = { isBusy: false, isTended: false, tasks: row.tasks && ("listed" as const) }
  const state = stateOf({ parentId, thread, replayed })
  return { row: { ...row, ...ended, record: event?.subagent ?? row.record, state }, event }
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
 * Makes the thread what its row says, with no event of that. One that another host keeps open counts as this host's only once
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
  if (row.isTendedElsewhere && hasOpenTasks(thread)) tendedElsewhere.add(node)
  else tendedElsewhere.delete(node)
  trailOf(node).replayed = replayed
  if (record === null) {
    if (node.root === null) makeRoot(state, node, row.rootId)
  } else {
    node.waitlist?.delete(node)
    node.earlyItems = null
    // What this host had kept may be numbered otherwise than the store has it.
    state.transcripts?.forget(node)
    node.activeAt = record.lastActivityAt ?? null
    const shown = node.shown ?? (parent?.root ? place(state, node, parent, parent.root, record.id) : null)
    if (shown === null) return undefined
    setUnsettled(state, node, false, row.isElsewhere ?? false)
    shown.published = thread
    const identity = identityOf(node, shown)
    // That it can be given input again is news, so it makes an event.
    const isNewlyAble = identity.can.send && !row.isBusy && !withNewFields(record).can.send
    if (isNewlyAble) state.touched.push(node)
    shown.record = shown.delivered = recordOf(isNewlyAble ? { ...identity, can: UNABLE } : identity, thread)
    noteAble(node, shown.record)
  }
  setUnsettled(state, node, false, row.isElsewhere ?? false)
  return node
}
