import type { ItemEvent } from "@agent-rollcall/core"
import { boundText } from "@agent-rollcall/core/internal"
import { hasSameFields } from "../client/identity.ts"
import type { KeptEvent } from "../protocol.ts"
import type { FeedLimits } from "./api.ts"

export type ItemLimits = Pick<FeedLimits, "itemBytes" | "childItemBytes" | "totalItemBytes">

interface Shelf {
  /** As JSON, which has a known size and holds on to no frame. */
  readonly texts: Array<string>
  bytes: number
  dropped: number
  hasCutItem: boolean
}

/** An input that is too long becomes the start of its JSON text. */
function cutInput(input: unknown, bytes: number): unknown {
  try {
    const text = typeof input === "string" ? input : JSON.stringify(input)
    const kept = boundText(text, bytes)
    return kept === null || kept === text ? input : kept
  } catch {
    return "[cannot be shown as JSON]"
  }
}

function cut(item: KeptEvent["item"], bytes: number): KeptEvent["item"] {
  switch (item.kind) {
    case "text":
    case "reasoning":
      return { ...item, text: boundText(item.text, bytes) ?? "" }
    case "tool_call":
      return { ...item, input: cutInput(item.input, bytes) }
    case "tool_result":
      return { ...item, output: boundText(item.output, bytes) ?? "" }
    case "request":
      return { ...item, summary: boundText(item.summary, bytes) }
    case "plan":
      return { ...item, text: boundText(item.text, bytes) }
  }
}

/** The latest items of each child, bounded per child and in total. */
export class ItemShelves<Event extends KeptEvent = ItemEvent> {
  readonly #limits: ItemLimits
  readonly #shelves = new Map<string, Shelf>()
  /** The shelves that hold something, the longest silent first. */
  readonly #filled = new Set<Shelf>()
  #bytes = 0

  constructor(limits: ItemLimits) {
    this.#limits = limits
  }

  add(event: Event): void {
    const { itemBytes, childItemBytes, totalItemBytes } = this.#limits
    const shelf = this.#shelves.get(event.subagentId) ?? { texts: [], bytes: 0, dropped: 0, hasCutItem: false }
    this.#shelves.set(event.subagentId, shelf)
    const item = cut(event.item, itemBytes)
    const text = JSON.stringify({ ...event, item })
    shelf.hasCutItem ||= !hasSameFields(event.item, item)
    shelf.texts.push(text)
    this.#count(shelf, Buffer.byteLength(text))
    this.#filled.delete(shelf)
    this.#filled.add(shelf)
    while (shelf.bytes > childItemBytes) this.#dropOldest(shelf)
    if (this.#bytes <= totalItemBytes) return
    for (const silent of this.#filled) {
      while (this.#bytes > totalItemBytes && silent.bytes > 0) this.#dropOldest(silent)
      if (this.#bytes <= totalItemBytes) return
    }
  }

  of(id: string): { readonly items: ReadonlyArray<Event>; readonly dropped: number } {
    const { texts = [], dropped = 0 } = this.#shelves.get(id) ?? {}
    return { items: texts.map((text): Event => JSON.parse(text)), dropped }
  }

  hasAll(id: string): boolean {
    const shelf = this.#shelves.get(id)
    return shelf === undefined || (shelf.dropped === 0 && !shelf.hasCutItem)
  }

  forget(id: string): void {
    const shelf = this.#shelves.get(id)
    if (shelf === undefined) return
    this.#bytes -= shelf.bytes
    this.#filled.delete(shelf)
    this.#shelves.delete(id)
  }

  #count(shelf: Shelf, bytes: number): void {
    shelf.bytes += bytes
    this.#bytes += bytes
  }

  #dropOldest(shelf: Shelf): void {
    this.#count(shelf, -Buffer.byteLength(shelf.texts.shift() ?? ""))
    shelf.dropped++
    if (shelf.texts.length === 0) this.#filled.delete(shelf)
  }
}
