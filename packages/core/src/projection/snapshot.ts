// The whole state as JSON, and back. Users store it, so a change of its format needs a new version and a migration.

import { InvalidSnapshot } from "../errors.ts"
import { printJson } from "../json.ts"
import { withMissingPrices } from "../lifecycle/estimate.ts"
import { BoundedMemory } from "../memory.ts"
import type { Subagent } from "../model.ts"
import { shapeDecoder, WrongShape } from "../shapes.ts"
import { bytesIn } from "../transcripts/kept.ts"
import { account, cutOff, dropLink } from "./apply.ts"
import { holdForParent, isOfForgotten, makeRoot } from "./membership.ts"
import { countBusy, place, publish } from "./publish.ts"
import { Saved, type SavedNode } from "./saved-schemas.ts"
import { addLink, scopeKey, State } from "./state.ts"
import { isRoot, makeLink, makeNode, makeScope, type Node, type Scope, type TreeLink } from "./tree.ts"

const SNAPSHOT_VERSION: Saved["version"] = 1

function underOf({ shown, scope }: Node): Pick<SavedNode, "under"> {
  const under = shown?.record.parentId
  return under && shown && (isRoot(shown.parent) || shown.parent.scope !== scope) ? { under } : {}
}

function transcriptOf({ transcripts }: State, node: Node): Pick<SavedNode, "transcript"> {
  const kept = transcripts?.of(node) ?? []
  return kept.length === 0 ? {} : { transcript: kept.map(({ ordinal, json, isCut }) => ({ ordinal, json, isCut })) }
}

/** One that is nested too deep to print is left out. Its ordinal is then missing, which a transcript notices. */
function earlyItemsOf({ earlyItems }: Node): Pick<SavedNode, "earlyItems"> {
  const printed = earlyItems?.map(({ item, ...place }) => ({ json: printJson(item), ...place }))
  return printed === undefined ? {} : { earlyItems: printed.filter(({ json }) => json.startsWith("{")) }
}

export function snapshot(state: State): Saved {
  const links = [...state.links]
  const scopes = [...state.scopes.values()]
  const positions = new Map<TreeLink | Scope, number>(
    [...links.entries(), ...scopes.entries()].map(([n, one]) => [one, n]),
  )
  const positionOf = (scope: Scope): number => positions.get(scope) ?? -1
  const save = (node: Node, link: TreeLink | null = node.link): SavedNode => ({
    scope: positionOf(node.scope),
    link: (link && positions.get(link)) ?? null,
    id: node.id,
    parentId: node.parentId,
    rootId: isRoot(node) ? (node.root?.id ?? null) : null,
    shownAs: node.shown?.record.id ?? null,
    ...underOf(node),
    thread: node.thread,
    ...(node.activeAt !== null && { activity: [node.activeAt, node.shown?.record.lastActivityAt ?? null] }),
    ...earlyItemsOf(node),
    ...transcriptOf(state, node),
  })
  return {
    version: SNAPSHOT_VERSION,
    seq: state.seq,
    scopes: scopes.map(({ provider, prefix, memory }) => ({ provider, prefix, memory: memory.save() })),
    links: links.map(({ scope, latestWire, memory }) => ({
      scope: positionOf(scope),
      latestWire,
      memory: memory.save(),
    })),
    nodes: [
      ...[...state.tree.roots.values()].flatMap(({ threads }) => [...threads].map((node) => save(node))),
      ...[...state.tree.children.values()].map((node) => save(node)),
      ...scopes.flatMap(({ leftovers }) => [...leftovers.nodes].map((node) => save(node))),
      ...links.flatMap((link) => [...link.waitlist.nodes].map((node) => save(node, node.link ?? link))),
    ],
  }
}

function decode(given: unknown): Saved {
  const version = typeof given === "object" && given !== null && "version" in given ? given.version : undefined
  if (typeof version !== "number") {
    const advice = typeof given === "string" ? " Parse the JSON text first." : ""
    throw new InvalidSnapshot(`This is not a Rollcall snapshot: it has no version.${advice}`)
  }
  if (version > SNAPSHOT_VERSION) {
    throw new InvalidSnapshot(
      `This snapshot has version ${version}, and this Rollcall reads up to ${SNAPSHOT_VERSION}. Upgrade agent-rollcall.`,
    )
  }
  const saved = shapeDecoder(Saved)(given)
  if (saved instanceof WrongShape) throw new InvalidSnapshot(`This snapshot is damaged: ${saved.problem}`)
  return saved
}

function required<A>(value: A | null | undefined, what: string): A {
  if (value === undefined || value === null) throw new InvalidSnapshot(`This snapshot is damaged: ${what} is missing.`)
  return value
}

function refuseRepeat(known: ReadonlyMap<string, unknown>, key: string, what: string): void {
  if (known.has(key))
    throw new InvalidSnapshot(`This snapshot is damaged: ${what} ${JSON.stringify(key)} is there twice.`)
}

function load(state: State, saved: Saved): void {
  const memoryOf = (entries: Saved["scopes"][number]["memory"]) =>
    new BoundedMemory(state.limits.adapterMemory, entries)
  const scopes = saved.scopes.map(({ provider, prefix, memory }) => makeScope(provider, prefix, memoryOf(memory)))
  const scopeAt = (position: number): Scope => required(scopes[position], `scope ${position}`)
  const links = saved.links.map(({ scope, latestWire, memory }) => ({
    ...makeLink(scopeAt(scope), memoryOf(memory)),
    latestWire,
  }))
  for (const scope of scopes) {
    const key = scopeKey(scope.provider, scope.prefix)
    refuseRepeat(state.scopes, key, "the scope")
    state.scopes.set(key, scope)
  }
  for (const [position, { memory }] of saved.scopes.entries()) {
    scopeAt(position).hasForgottenRoot = memory.some(([key]) => isOfForgotten(key))
  }
  for (const link of links) addLink(state, link)
  state.seq = saved.seq

  for (const entry of saved.nodes) {
    const scope = scopeAt(entry.scope)
    const link = entry.link === null ? null : required(links[entry.link], `connection ${entry.link}`)
    const thread = state.prices === null ? entry.thread : withMissingPrices(entry.thread, state.prices)
    const node = { ...makeNode(scope, entry.id, thread), parentId: entry.parentId, isRestored: true }
    const [activeAt = null, toldActiveAt = null] = entry.activity ?? []
    node.activeAt = toldActiveAt
    refuseRepeat(scope.nodes, node.id, "the thread")
    scope.nodes.set(node.id, node)
    if (entry.rootId !== null) {
      makeRoot(state, node, entry.rootId)
    } else if (entry.shownAs !== null) {
      const what = `the parent of ${JSON.stringify(entry.shownAs)}`
      const parent = required(
        entry.under === undefined
          ? scope.nodes.get(required(entry.parentId, what))
          : state.tree.children.get(entry.under),
        what,
      )
      refuseRepeat(state.tree.children, entry.shownAs, "the subagent")
      place(state, node, parent, required(parent.root, what), entry.shownAs)
      countBusy(state, node)
    } else {
      ;(link?.waitlist ?? scope.leftovers).add(node)
      if (entry.parentId !== null) holdForParent(node, entry.parentId)
      node.earlyItems = entry.earlyItems?.map(({ json, ...place }) => ({ item: JSON.parse(json), ...place })) ?? null
    }
    node.activeAt = activeAt
    for (const item of entry.transcript ?? []) state.transcripts?.add(node, { ...item, bytes: bytesIn(item.json) })
    // With no connection, nothing could ever end it.
    if (node.isBusy) required(link, `the connection of ${JSON.stringify(node.id)}`)
    if (link !== null) account(state, node, link)
  }
  state.tree.changed()
}

export function restore(state: State, given: unknown): void {
  // A Rollcall that has forgotten all its roots may have no scope left.
  if (state.scopes.size > 0 || !state.keeper.mayRestore()) {
    throw new InvalidSnapshot("Restore a snapshot before the first `attach`, and only once.")
  }
  const saved = decode(given)
  // A trial run, so that a damaged snapshot changes nothing.
  load(new State({ limits: state.limits }), saved)
  load(state, saved)
  state.outbox.restored.send()
  publish(state, null)
}

/** Tells the lifecycle that the host restarted, for each restored thread that no frame has named since. */
export function recover(state: State): ReadonlyArray<Subagent> {
  const at = state.clock.now()
  const wereOpen: Array<Node> = []
  for (const link of state.links) {
    const orphans = [...link.unsettled].filter(({ isRestored }) => isRestored)
    for (const node of orphans) if (node.thread.life.end === null) wereOpen.push(node)
    cutOff(state, link, orphans, { cause: "host_restarted", detail: null, at })
    if (!link.isAttached) dropLink(state, link)
  }
  publish(state, at)
  return wereOpen.flatMap(({ shown }) => shown?.record ?? [])
}
