import { acp } from "@agent-rollcall/acp-adapter"
import { claude } from "@agent-rollcall/claude-adapter"
import { codex } from "@agent-rollcall/codex-adapter"
import type { Adapter } from "@agent-rollcall/core"
import { isRecord, parseJson } from "@agent-rollcall/core/adapter"
import { copilot } from "@agent-rollcall/copilot-adapter"
import { gemini } from "@agent-rollcall/gemini-adapter"
import { opencode } from "@agent-rollcall/opencode-adapter"
import { pi } from "@agent-rollcall/pi-adapter"
import { qwen } from "@agent-rollcall/qwen-adapter"

export const adapters: ReadonlyArray<Adapter> = [codex, claude, opencode, copilot, pi, qwen, gemini, acp]

export function adapterNamed(provider: string): Adapter {
  const adapter = adapters.find(({ name }) => name === provider)
  if (adapter === undefined) throw new RangeError(`There is no adapter named ${provider}.`)
  return adapter
}

function keysIn(value: unknown): number {
  const values = [value]
  let keys = 0
  for (const each of values) {
    if (isRecord(each)) keys += Object.keys(each).length
    if (typeof each === "object" && each !== null) values.push(...Object.values(each))
  }
  return keys
}

/**
 * The one allowed difference. A reader of saved files skips a row that begins as one that says nothing, so it cannot see
 * that the rest of that row is not JSON, or repeats a key.
 */
function isDamaged(row: string): boolean {
  const value = parseJson(row)
  const keysWritten = row.replace(/"[^"\\]*(?:\\.[^"\\]*)*"/g, "").split(":").length - 1
  return value === undefined || keysIn(value) !== keysWritten
}

/** The same adapter with no shortcut. It names what it keeps, so that a new shortcut is left out too. */
export function withoutShortcuts({ name, detect, open, saved }: Adapter): Adapter {
  return {
    name,
    detect,
    open(memory) {
      const translator = open(memory)
      return { translate: (frame) => translator.translate(frame), sent: (frame) => translator.sent?.(frame) ?? [] }
    },
    saved: saved && {
      ...saved,
      open(memory, files) {
        const readerFor = saved.open(memory, files)
        return (file) => {
          const reader = readerFor(file)
          return {
            opening: reader.opening,
            translate: (row) => reader.translate(row),
            skim: (row) => (isDamaged(row) ? reader.skim?.(row) : undefined),
          }
        }
      },
    },
  }
}
