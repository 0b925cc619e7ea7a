// The roots of a store whose host is gone. A death writes nothing to the log, so the store is asked again and again.

import type { Unsubscribe } from "@agent-rollcall/core"
import type { HostlessRoot } from "../client/api.ts"
import type { FeedSource, StoredSource } from "./api.ts"
import { POLL_MS, treeOf } from "./source.ts"

export class GoneHosts {
  roots: ReadonlyArray<HostlessRoot> = []
  /** Of the latest `watch`. It never rejects. */
  firstReading = Promise.resolve()
  readonly #read: StoredSource["hostless"]
  readonly #onChange: (rootId: string) => void

  constructor(source: FeedSource, onChange: (rootId: string) => void) {
    const tree = treeOf(source)
    this.#read = "subscribe" in tree ? undefined : tree.hostless?.bind(tree)
    this.#onChange = onChange
  }

  get canTell(): boolean {
    return this.#read !== undefined
  }

  watch(): Unsubscribe | undefined {
    const read = this.#read
    if (read === undefined) return undefined
    let isWanted = true
    let timer: NodeJS.Timeout | undefined
    const poll = async (): Promise<void> => {
      // Whoever follows the log tells of a store that cannot be read.
      const roots = await read().catch(() => this.roots)
      if (!isWanted) return
      this.#take(roots)
      timer = setTimeout(poll, POLL_MS).unref()
    }
    this.firstReading = poll()
    return () => {
      isWanted = false
      clearTimeout(timer)
      this.roots = []
    }
  }

  #take(roots: ReadonlyArray<HostlessRoot>): void {
    const before = new Map(this.roots.map(({ rootId, lastSeenAt }) => [rootId, lastSeenAt]))
    this.roots = roots
    for (const { rootId, lastSeenAt } of roots) {
      if (before.get(rootId) !== lastSeenAt) this.#onChange(rootId)
      before.delete(rootId)
    }
    for (const rootId of before.keys()) this.#onChange(rootId)
  }
}
