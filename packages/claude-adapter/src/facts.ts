// What the frames tell of a thread besides its work: its folder, its effort, its context window, and a root's title.

import { type Facts, type Fields, fieldsOf, type Memory, type Signal, textOf } from "@agent-rollcall/core/adapter"
import type { Identities } from "./identities.ts"

// ---- The root

/** More than a root's record shows. */
const PROMPT_LENGTH = 300
const FIRST_PROMPT = "firstPrompt"

export function describeRoot({ cwd: given, model }: Fields, ids: Identities): Signal {
  const cwd = textOf(given)
  if (cwd !== undefined) ids.set("cwd", ids.root, cwd)
  return { type: "describe", id: ids.root, cwd, model: textOf(model) }
}

/** Slash commands, reminders and notices are user messages too, in tags. */
export function titleIn(prompt: string): string | undefined {
  const text = prompt.trimStart()
  return text.startsWith("<") ? undefined : textOf(text.slice(0, PROMPT_LENGTH))
}

/** `root` is empty until a frame has named the conversation. */
export function notePromptText(prompt: string, root: string, local: Memory): Array<Signal> {
  const title = local.get(FIRST_PROMPT) === undefined ? titleIn(prompt) : undefined
  if (title === undefined) return []
  local.set(FIRST_PROMPT, title)
  return root === "" ? [] : firstPromptOf(root, local)
}

export function firstPromptOf(id: string, local: Memory): Array<Signal> {
  const prompt = local.get(FIRST_PROMPT)
  return prompt === undefined ? [] : [{ type: "describe", id, prompt }]
}

// ---- A child's folder and effort. It works where its parent does, unless its call says otherwise.

/** For a child in a worktree, whose path is not told as it begins. */
const ELSEWHERE = "?"

export function noteAgentCall(callId: string, { isolation, cwd, effort }: Fields, ids: Identities): void {
  const folder = isolation ? ELSEWHERE : textOf(cwd)
  if (folder !== undefined) ids.set("cwd", callId, folder)
  if (typeof effort === "string") ids.set("effort", callId, effort)
}

export function factsAtStart(id: string, callId: string | null | undefined, parentId: string, ids: Identities): Facts {
  const own = ids.get("cwd", callId) ?? (parentId === ids.root ? undefined : ids.get("cwd", parentId))
  if (own !== undefined) ids.set("cwd", id, own)
  const cwd = own ?? ids.get("cwd", id) ?? ids.get("cwd", ids.root)
  return { cwd: cwd === ELSEWHERE ? undefined : cwd, effort: ids.get("effort", callId) }
}

export function noteWorktree(id: string, path: unknown, ids: Identities): string | undefined {
  const cwd = textOf(path)
  if (cwd !== undefined) ids.set("cwd", id, cwd)
  return cwd
}

// ---- Context windows. Only a turn's `result` gives them, so a child may have to wait for its model's. Those who wait
// are kept as a chain, since one text of all their ids would be written anew for each.

const LAST = "-"

export function windowOf(id: string, model: string | null | undefined, ids: Identities): number | undefined {
  if (!model) return undefined
  const size = ids.count("window", model)
  if (size > 0) return size
  const latest = ids.get("unsized", model)
  if (latest === id || ids.get("unsized", `${model}/${id}`) !== undefined) return undefined
  ids.set("unsized", `${model}/${id}`, latest ?? LAST)
  ids.set("unsized", model, id)
  return undefined
}

export function readWindows(modelUsage: unknown, ids: Identities): Array<Signal> {
  const signals: Array<Signal> = []
  for (const [model, usage] of Object.entries(fieldsOf(modelUsage))) {
    const { contextWindow } = fieldsOf(usage)
    if (typeof contextWindow !== "number" || !(contextWindow > 0)) continue
    ids.set("window", model, String(contextWindow))
    for (let id = ids.get("unsized", model); id !== undefined && id !== LAST;) {
      signals.push({ type: "describe", id, contextWindow })
      const link = `${model}/${id}`
      id = ids.get("unsized", link)
      ids.delete("unsized", link)
    }
    ids.delete("unsized", model)
  }
  return signals.reverse()
}
