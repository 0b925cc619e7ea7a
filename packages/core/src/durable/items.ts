// The items of transcripts that wait for a commit.

import type { Limits } from "../limits.ts"
import type { Node } from "../projection/tree.ts"
import type { KeptItem } from "../transcripts/kept.ts"

const BYTES_PER_EVENT = 4096
/** No one item counts for more of `limits.uncommitted`, so that a reader that waits for room cannot overflow it. */
const LARGEST_SHARE = 0.1

const NONE: ReadonlyArray<KeptItem> = []

export class NewItems {
  /** As so many events, for backpressure. */
  weight = 0
  readonly #byNode = new Map<Node, Array<KeptItem>>()

  of(node: Node): ReadonlyArray<KeptItem> {
    return this.#byNode.get(node) ?? NONE
  }

  /** Gives the item's weight. */
  add(node: Node, item: KeptItem, { uncommitted }: Limits): number {
    const items = this.#byNode.get(node) ?? []
    this.#byNode.set(node, items)
    while ((items.at(-1)?.ordinal ?? 0) >= item.ordinal) items.pop()
    items.push(item)
    const weight = Math.ceil(Math.min(item.bytes / BYTES_PER_EVENT, uncommitted * LARGEST_SHARE))
    this.weight += weight
    return weight
  }

  delete(node: Node): void {
    this.#byNode.delete(node)
  }

  followedBy(later: NewItems, limits: Limits): this {
    for (const [node, items] of later.#byNode) for (const item of items) this.add(node, item, limits)
    return this
  }
}
