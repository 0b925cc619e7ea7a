import type { Adapter, Memory, Translation, Translator } from "@agent-rollcall/core/adapter"
import type { Step } from "./steps.ts"

const NOTHING: Translation = { threadId: null, signals: [] }

function makeMemory(): Memory {
  const entries = new Map<string, string>()
  return {
    get: (key) => entries.get(key),
    set: (key, value) => void entries.set(key, value),
    delete: (key) => void entries.delete(key),
  }
}

/** What the adapter makes of each step. This is all that the kit knows of a provider. */
export function meaningsOf(adapter: Adapter, steps: ReadonlyArray<Step>): Array<Translation> {
  const shared = makeMemory()
  const translators = new Map<number | undefined, Translator>()
  return steps.map(({ kind, frame, connection }) => {
    if (kind === "open" || kind === "end") translators.delete(connection)
    if (frame === undefined || typeof frame === "string") return NOTHING
    const translator = translators.get(connection) ?? adapter.open({ shared, local: makeMemory() })
    translators.set(connection, translator)
    // A Rollcall that plays the same frame says what went wrong.
    try {
      const meaning = kind === "inbound" ? translator.translate(frame) : { signals: translator.sent?.(frame) ?? [] }
      return { ...NOTHING, ...meaning, signals: meaning.signals.filter(({ type }) => typeof type === "string") }
    } catch {
      return NOTHING
    }
  })
}
