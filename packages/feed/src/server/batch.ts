import type { SubagentEvent } from "@agent-rollcall/core"
import { type Change, changeMessages } from "./changes.ts"
import type { Sight } from "./sight.ts"

type Messages = ReadonlyArray<Buffer> | undefined

/**
 * Gives each client its messages for one tick's changes. An event is encoded once, and clients that see the same roots
 * share the bytes. A client gets undefined if it needs a snapshot: its rights have changed, or its share is more than
 * `maxBytes`, a burst for which a healthy client must not be dropped.
 */
export function batchOf(changes: ReadonlyArray<Change>, maxBytes: number): (sight: Sight) => Messages {
  const rootIds = new Set(changes.map(({ rootId }) => rootId))
  const texts = new Map<SubagentEvent, string>()
  const shared = new Map<string, Messages>()

  function textOf(event: SubagentEvent): string {
    const text = texts.get(event) ?? JSON.stringify(event)
    texts.set(event, text)
    return text
  }

  function messagesAbout(seen: ReadonlySet<string>): Messages {
    const visible = changes.filter(({ rootId }) => seen.has(rootId))
    const messages: Array<Buffer> = []
    let bytes = 0
    for (const text of changeMessages(visible, textOf)) {
      const message = Buffer.from(text)
      bytes += message.length
      if (bytes > maxBytes) return undefined
      messages.push(message)
    }
    return messages
  }

  return (sight) => {
    const seen = sight.among(rootIds)
    if (seen === undefined) return undefined
    const key = JSON.stringify([...seen])
    if (!shared.has(key)) shared.set(key, messagesAbout(seen))
    return shared.get(key)
  }
}
