// Finds children by id, by root, by parent and by key.

import type { Rollcall } from "@agent-rollcall/core"
import { Account } from "./budget.ts"
import type { Entry, TreePlace } from "./entry.ts"

interface Root {
  readonly account: Account
  readonly entries: Set<Entry>
}

const keyOf = (parentId: string, key: string): string => JSON.stringify([parentId, key])

/** Sets by name. An empty one is dropped. */
class Groups {
  readonly #sets = new Map<string, Set<Entry>>()

  get(name: string): ReadonlySet<Entry> {
    return this.#sets.get(name) ?? new Set()
  }

  add(name: string, entry: Entry): void {
    this.#sets.set(name, (this.#sets.get(name) ?? new Set<Entry>()).add(entry))
  }

  delete(name: string, entry: Entry): void {
    const set = this.#sets.get(name)
    if (set?.delete(entry) && set.size === 0) this.#sets.delete(name)
  }
}

export class Registry {
  readonly #rollcall: Rollcall
  readonly #entries = new Map<string, Entry>()
  readonly #roots = new Map<string, Root>()
  readonly #openByParent = new Groups()
  readonly #openByKey = new Groups()

  constructor(rollcall: Rollcall) {
    this.#rollcall = rollcall
  }

  get(id: string): Entry | undefined {
    return this.#entries.get(id)
  }

  open(): Array<Entry> {
    return [...new Set(this.#entries.values())].filter(({ phase }) => phase !== "ended")
  }

  openCount(parentId: string): number {
    return this.#openByParent.get(parentId).size
  }

  openUnderKey(parentId: string, key: string | undefined): Array<Entry> {
    return key === undefined ? [] : [...this.#openByKey.get(keyOf(parentId, key))]
  }

  isTaken(id: string): boolean {
    const rollcall = this.#rollcall
    const isListed = rollcall.get(id) !== undefined || rollcall.isSettled(id) || rollcall.children(id).length > 0
    return isListed || this.#entries.has(id) || this.#roots.has(id)
  }

  /** Where a child of `parentId` would stand. */
  placeUnder(parentId: string): TreePlace {
    for (let id: string | null = parentId; id !== null; id = this.#rollcall.get(id)?.parentId ?? null) {
      const owner = this.#entries.get(id)
      if (owner !== undefined) return { owner, rootId: owner.plan.rootId, isUnderRoot: false }
    }
    const parent = this.#rollcall.get(parentId)
    return { owner: undefined, rootId: parent?.rootId ?? parentId, isUnderRoot: parent === undefined }
  }

  payerAt({ owner, rootId }: TreePlace): Account | undefined {
    return (owner ?? this.#roots.get(rootId))?.account
  }

  root(rootId: string): Root {
    const root = this.#roots.get(rootId) ?? { account: new Account(), entries: new Set() }
    this.#roots.set(rootId, root)
    return root
  }

  add(entry: Entry): void {
    const { rootId, owner, spec } = entry.plan
    this.#entries.set(entry.id, entry)
    this.root(rootId).entries.add(entry)
    owner?.children.add(entry)
    this.#openByParent.add(spec.parentId, entry)
    if (spec.key !== undefined) this.#openByKey.add(keyOf(spec.parentId, spec.key), entry)
  }

  /** It goes by both ids from now on. */
  rename(formerId: string, id: string): void {
    const entry = this.#entries.get(formerId)
    if (entry?.id !== formerId) return
    entry.id = id
    this.#entries.set(id, entry)
  }

  noteEnded(entry: Entry): void {
    const { owner, spec } = entry.plan
    owner?.children.delete(entry)
    this.#openByParent.delete(spec.parentId, entry)
    if (spec.key !== undefined) this.#openByKey.delete(keyOf(spec.parentId, spec.key), entry)
  }

  /** A child that a listener has just spawned is not yet in the Rollcall, and stays. */
  forget(rootId: string): void {
    const entries = this.#roots.get(rootId)?.entries ?? new Set()
    for (const entry of entries) {
      if (entry.phase !== "ended") continue
      entries.delete(entry)
      this.#entries.delete(entry.id)
      this.#entries.delete(entry.plan.id)
    }
    if (entries.size === 0) this.#roots.delete(rootId)
  }
}
