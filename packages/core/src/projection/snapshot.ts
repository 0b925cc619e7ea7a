import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { describeIssue } from "../shapes.ts"
import { InvalidSnapshot } from "../errors.ts"
import type { Subagent } from "../model.ts"
import { account, cutOff, dropLink } from "./apply.ts"
import { isOfForgotten } from "./forgotten.ts"
import { hold, makeRoot } from "./membership.ts"
import { BoundedMemory } from "./memory.ts"
import { isRoot, type Link, makeLink, makeNode, makeScope, type Node, type Scope } from "./nodes.ts"
import { countBusy, place, publish } from "./publish.ts"
import { Saved, type SavedNode, SNAPSHOT_VERSION } from "./saved.ts"
import { addLink, makeState, scopeKey, type State } from "./state.ts"

function underOf({ shown, scope }: Node): Pick<SavedNode, "under"> {
  const under = shown?.record.parentId
  return under && shown && (isRoot(shown.parent) || shown.parent.scope !== scope) ? { under } : {}
}

export function snapshot(state: State): Saved {
  const links = [...state.links]
  const scopes = [...state.scopes.values()]
  const positions = new Map<Link | Scope, number>([...links.entries(), ...scopes.entries()].map(([n, one]) => [one, n]))
  const positionOf = (scope: Scope): number => positions.get(scope) ?? -1
  const save = (node: Node, link: Link | null = node.link): SavedNode => ({
    scope: positionOf(node.scope),
    link: (link && positions.get(link)) ?? null,
    id: node.id,
    parentId: node.parentId,
    rootId: isRoot(node) ? (node.root?.id ?? null) : null,
    shownAs: node.shown?.record.id ?? null,
    ...underOf(node),
    thread: node.thread,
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
  return Either.getOrThrowWith(
    Schema.decodeUnknownEither(Saved)(given),
    (error) => new InvalidSnapshot(`This snapshot is damaged: ${describeIssue(error)}`),
  )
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
    const node = { ...makeNode(scope, entry.id, entry.thread), parentId: entry.parentId, isRestored: true }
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
      if (entry.parentId !== null) hold(node, entry.parentId)
    }
    // With no connection, nothing could ever end it.
    if (node.isBusy) required(link, `the connection of ${JSON.stringify(node.id)}`)
    if (link !== null) account(state, node, link)
  }
  state.tree.changed()
}

export function restore(state: State, given: unknown): void {
  // A Rollcall that has forgotten all its roots may have no scope left.
  if (state.scopes.size > 0 || (state.ledger === null && state.seq > 0)) {
    throw new InvalidSnapshot("Restore a snapshot before the first `attach`, and only once.")
  }
  const saved = decode(given)
  // A trial run, so that a damaged snapshot changes nothing.
  load(makeState(state.limits, state.clock), saved)
  load(state, saved)
  state.outbox.restored.send()
  state.outbox.flush()
}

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
