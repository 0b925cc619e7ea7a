// The expectations are model-labelled, from each recording's script and the scripted model's own counts.

import { readFileSync } from "node:fs"
import { acp } from "@agent-rollcall/acp-adapter"
import { conformance } from "@agent-rollcall/testkit"
import { test } from "vitest"
import { isLong } from "../checks/long.ts"
import { runsOf, seed } from "./support/check.ts"
import type { Frame } from "./support/recordings.ts"

const spent = (inputTokens, outputTokens, exact = false) => ({ usage: { inputTokens, outputTokens, exact } })
const done = (name, usage = {}) => ({ status: "completed", result: `Report from ${name}.`, ...usage })
const stopped = (usage = {}) => ({ status: "interrupted", ...usage })
const failed = (error, usage = {}) => ({ status: "failed", error, ...usage })
const UNKNOWN = { status: "unknown" }

const [EXACT_A, EXACT_DEEP] = [spent(4300, 49, true), spent(6300, 69, true)]
const CLAUDE_A = done("a", spent(19_900, 49))
const CLAUDE_NESTED = { a: CLAUDE_A, deep: done("deep", spent(21_900, 69)) }
const OPENCODE_NESTED = { a: done("a"), b: failed("scripted failure"), deep: done("deep") }
const CANCELLED = { a: done("a", EXACT_A), b: stopped(spent(3100, 33)), c: stopped(spent(4100, 43)) }

/** By the child's name in its script. `deep` is a child of `a`. */
const SCENES = {
  "grok-nested": { a: done("a", EXACT_A), deep: done("deep", EXACT_DEEP) },
  "grok-cancel": CANCELLED,
  "grok-background": { a: done("a", EXACT_A) },
  "grok-load": { a: done("a", spent(4300, 49)), b: failed("scripted failure", spent(3100, 33)) },
  "grok-permission": { a: done("a", EXACT_A) },
  "qwen-nested": { a: done("a", EXACT_A), deep: done("deep", EXACT_DEEP) },
  "qwen-cancel": CANCELLED,
  "qwen-background-resume": { a: { status: "completed", run: 2, ...spent(6600, 78) } },
  "qwen-load": { a: done("a", EXACT_A), b: failed("scripted failure", spent(3100, 33)) },
  "qwen-permission": { a: done("a", EXACT_A) },
  "qwen-stop-child": { a: stopped(spent(2100, 23, true)), deep: stopped(spent(3100, 33)) },
  "claude-nested": CLAUDE_NESTED,
  "claude-cancel": { a: CLAUDE_A, b: stopped(), c: stopped() },
  "claude-background": { a: UNKNOWN },
  "claude-load": { a: CLAUDE_A, b: failed("API Error") },
  "claude-permission": { a: CLAUDE_A },
  "claude-optin-nested": CLAUDE_NESTED,
  "opencode-cancel": { a: done("a"), b: stopped(), c: stopped() },
  "opencode-background": { a: UNKNOWN },
  "opencode-load": { a: done("a"), b: failed("scripted failure") },
  "opencode2-optin-nested": OPENCODE_NESTED,
  "opencode2-optin-background": { a: done("a"), deep: done("deep") },
  "opencode2-optin-resume": { a: { ...done("a again"), run: 2 } },
  "opencode2-optin-cancel": { a: stopped(), b: UNKNOWN, deep: stopped() },
  "opencode2-nested": OPENCODE_NESTED,
  "opencode2-background": { a: UNKNOWN },
  "opencode2-load": { a: done("a"), b: failed("scripted failure") },
  "gemini-cancel": { a: UNKNOWN, b: stopped() },
  "gemini-load": { a: UNKNOWN, b: UNKNOWN },
  "copilot-nested": { a: done("a"), deep: done("deep") },
  "copilot-parallel": { a: done("a"), b: failed("scripted failure") },
  "copilot-cancel": { a: done("a"), b: stopped() },
  "copilot-background": { a: { ...done("a again"), run: 2 } },
  "cursor-parallel": { a: { status: "completed" }, b: { status: "completed" } },
  "cursor-background": { a: UNKNOWN },
  "cursor-optin-cancel": { a: done("a"), b: stopped() },
}

/** A child's session if it has one, and else its call. */
function idIn(updates: Array<Frame>, name: string): string {
  const announcement = updates.find(
    ({ sessionUpdate, description, title, task }) =>
      sessionUpdate.startsWith("subagent_") &&
      ([description, title].includes(`Survey ${name}`) || task?.includes(` ${name} `)),
  )
  if (announcement) return announcement.subagent_id ?? announcement.subagentSessionId ?? announcement.sessionId
  const calls = updates.filter(({ toolCallId }) => new RegExp(`(call|toolu)_${name}\\b`).test(toolCallId))
  return calls.at(-1).rawOutput?.metadata?.sessionID ?? calls[0].toolCallId
}

/** The scripts name each call after the child that makes it. */
function callerIn(scene: string, { update, toolCall }: Frame): string | undefined {
  const { toolCallId = "", _meta } = update ?? toolCall ?? {}
  // Of two children that begin together, Copilot does not say which makes a call.
  if (["copilot-parallel", "copilot-cancel"].includes(scene)) return undefined
  if (toolCallId.endsWith("_deep") && !toolCallId.startsWith("read")) return "a"
  return (/^(?:read|shell)_(a|b|c|deep)$/.exec(toolCallId) ?? /_(\w+)$/.exec(_meta?.parentToolCallId ?? ""))?.[1]
}

const hasWords = ({ params }: Frame): boolean => Boolean(params?.update?.content?.text)

/** OpenCode 2 repeats a child's last words in its call, after the child's end. */
const withoutAnswer = (frame: Frame): Frame => JSON.parse(JSON.stringify(frame).replace(/Report from [\w ]+\./, ""))

function variantsOf([name, scene]: [string, object]) {
  const recording: Array<Frame> = readFileSync(new URL(`../recordings/acp/${name}.jsonl`, import.meta.url), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
  const updates = recording.flatMap(({ params }) => params?.update ?? [])
  const subagents = Object.entries(scene).map(([child, expected]) => ({
    run: 1,
    ...expected,
    id: idIn(updates, child),
    parentId: child === "deep" ? idIn(updates, "a") : null,
  }))
  function owners({ params }: Frame): string | undefined {
    if (subagents.some(({ id }) => id === params?.sessionId)) return params.sessionId
    const forwarded = (params?.update ?? params?.toolCall)?._meta?.["opencode/child-session"]
    if (params?.childSessionId ?? forwarded) return params.childSessionId ?? forwarded.id
    const caller = params && callerIn(name, params)
    return caller && idIn(updates, caller)
  }
  const unkeyed = name === "opencode2-optin-resume" && {
    "order-changes-nothing": "A status names no run, so a repeat of an earlier one cannot be told from the next run's.",
  }
  const waive = {
    ...unkeyed,
    "repeats-are-silent": "A chunk has no number, so a repeat cannot be told from more text.",
  }
  const whole = { name, subagents, owners, recording, waive, mayVary: ["result" as const] }
  const wordless = {
    name: `${name}, without words`,
    waive: { ...unkeyed },
    owners,
    subagents: subagents.map(({ result, ...rest }) => rest),
    recording: recording
      .filter((frame) => !hasWords(frame) || frame.params.update._meta?.backgroundTask)
      .map((frame) => (name.startsWith("opencode2-") ? withoutAnswer(frame) : frame)),
  }
  return isLong ? [whole, wordless] : [whole]
}

// A quick run takes the first scene of each agent.
const scenes = Object.entries(SCENES).filter(
  ([name], index, all) => isLong || !all[index - 1]?.[0].startsWith(name.slice(0, name.indexOf("-"))),
)
const checks = conformance({ adapter: acp, seed, runs: runsOf(12), recordings: scenes.flatMap(variantsOf) })
for (const { name, run } of checks) test(name, run)
