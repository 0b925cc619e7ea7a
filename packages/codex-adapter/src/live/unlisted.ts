// Codex lists no plans, and no call that never returned. A server on this machine has them in the thread's file.

import { defaultLimits } from "@agent-rollcall/core"
import { parseJson } from "@agent-rollcall/core/adapter"
import { chunksOf, splitLines } from "@agent-rollcall/node/internal"
import type { ReadUnlisted, Timed, Unlisted } from "../control/transcript.ts"
import { openRollout } from "../saved/reader.ts"

async function readFile(id: string, path: string): Promise<Unlisted> {
  const reader = openRollout(id, new Map(), { thoughts: true, deltas: false })
  const plans: Array<Timed> = []
  const running = new Set<string>()
  let isUnheard = false
  let isDamaged = false
  let hasRun = false
  const lines = splitLines(defaultLimits.lineBytes, {
    onTooLong: () => void (isDamaged = true),
    onLine(text) {
      const { at = 0, signals, problem } = reader.skim?.(text) ?? reader.translate(parseJson(text))
      isDamaged ||= problem !== undefined
      for (const signal of signals) {
        if (signal.type === "run") hasRun = true
        if (signal.type === "unheard") isUnheard = true
        if (signal.type === "task") running[signal.status === "running" ? "add" : "delete"](signal.taskId)
        if (signal.type === "thought" && signal.item.kind === "plan")
          plans.push({ at, turnId: signal.run?.key, signal })
      }
    },
  })
  for await (const chunk of chunksOf(path)) lines.write(chunk)
  lines.end()
  return { plans, lacksCalls: isUnheard || running.size > 0 || (hasRun && !isDamaged ? false : undefined) }
}

/** The server may see other files than this process does, as in a container. Its list then stands alone. */
export const readUnlisted: ReadUnlisted = async ({ id, path }) =>
  path?.endsWith(".jsonl") ? readFile(id, path).catch(() => undefined) : undefined
