import { createRollcall, type Diagnostic, type RollcallOptions } from "@agent-rollcall/core"
import { type ClaudeProcessOptions, spawnClaude } from "@agent-rollcall/claude-adapter"
import { type Options, type Query, query, type SDKUserMessage } from "@anthropic-ai/claude-agent-sdk"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished } from "vitest"
import {
  agent,
  type ClaudeSandbox,
  claudeSandbox,
  promptFor,
  say,
  type Scripts,
  shell,
  type Step,
} from "../support/claude.ts"

export async function scene(scripts: Scripts, wanted: RollcallOptions = {}) {
  const sandbox = await claudeSandbox(scripts)
  onTestFinished(sandbox.close)
  const rollcall = createRollcall(wanted)
  const diagnostics: Array<Diagnostic> = []
  rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
  return {
    sandbox,
    rollcall,
    diagnostics,
    model: sandbox.model,
    child: (name: string) => rollcall.list().find((subagent) => subagent.name === name),
    statuses: () => Object.fromEntries(rollcall.list().map(({ name, status }) => [name, status])),
  }
}

export async function connect(scripts: Scripts, options: ClaudeProcessOptions = {}, wanted: RollcallOptions = {}) {
  const parts = await scene(scripts, wanted)
  const client = await spawnClaude(parts.rollcall, { ...parts.sandbox.options, onRequest: () => "allow", ...options })
  onTestFinished(client.close)
  return { ...parts, client }
}

/** One prompt, on an input that stays open. */
async function* openInput(): AsyncGenerator<SDKUserMessage> {
  yield { type: "user", message: { role: "user", content: promptFor("main") }, parent_tool_use_id: null }
  await new Promise(() => {})
}

export function ask({ options: { bin, cwd, env } }: ClaudeSandbox, more: Options = {}, isOpen = true): Query {
  const options: Options = { pathToClaudeCodeExecutable: bin, cwd, env, permissionMode: "default", ...more }
  const made = query({ prompt: isOpen ? openInput() : promptFor("main"), options })
  onTestFinished(async () => void (await made.return()))
  return made
}

/** A step that the test lets go when it is ready. */
export function held(text: string) {
  let release = () => {}
  const released = new Promise<void>((resolve) => (release = resolve))
  const step: Step = () => released.then(() => [say(text)])
  return { step, release }
}

/** A background shell that leaves its process id in a file. */
export const sleeper = (name: string) => shell(`echo $$ > ${name}.pid; sleep 120`, "background")

export async function pidOf({ options }: ClaudeSandbox, name: string): Promise<number> {
  const path = join(options.cwd, `${name}.pid`)
  const read = () => (existsSync(path) ? Number(readFileSync(path, "utf8")) : 0)
  await expect.poll(read).toBeGreaterThan(0)
  return read()
}

/** Three deep, with background work under a finished parent, and a shell at the top and in the middle. */
export const deepTree = (rootStep: Step): Scripts => ({
  main: [[agent("parent", "background"), agent("sibling", "background"), sleeper("root")], rootStep],
  parent: [[agent("middle", "background")], [say("parent done")]],
  middle: [[sleeper("middle")], [agent("leaf", "foreground")]],
  leaf: ["hang"],
  sibling: ["hang"],
})

export const STOPPED_DEEP_TREE = {
  parent: "completed",
  sibling: "interrupted",
  middle: "interrupted",
  leaf: "interrupted",
}
