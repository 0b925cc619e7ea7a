import { spawn } from "node:child_process"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { fileURLToPath } from "node:url"

export const ROOT = fileURLToPath(new URL("../../../", import.meta.url))
export const LATE = "recordings/demo/codex-end-before-registration.jsonl"
export const NESTED = "recordings/demo/codex-nested.jsonl"
export const PARALLEL = "recordings/demo/claude-parallel.jsonl"

export const read = (path) => readFileSync(join(ROOT, path), "utf8")

export function start(args, env = {}) {
  // Windows has another name for the home.
  const all = { TZ: "UTC", USERPROFILE: env.HOME, ...env }
  const child = spawn(process.execPath, ["dist/bin/rollcall.js", ...args], { cwd: ROOT, env: all })
  child.stdin.on("error", () => {}) // The command may leave before it has read everything.
  return child
}

export async function rollcall(args, { input = "", env = {} } = {}) {
  const child = start(args, env)
  child.stdin.end(input)
  const [[code], stdout, stderr] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)])
  return { code, stdout, stderr }
}

export const linesOf = (output) => output.trimEnd().split("\n")

export const jsonl = (frames) => frames.map((frame) => `${JSON.stringify(frame)}\n`).join("")

/** Codex frames, cut down to what matters. */
export const codex = {
  root: (id = "root") => ({
    method: "thread/started",
    params: { thread: { id, parentThreadId: null, source: "vscode" } },
  }),
  item: (threadId, item) => ({ method: "item/completed", params: { item, threadId, turnId: `turn-${threadId}` } }),
  spawn: (parent, id, name = id) =>
    codex.item(parent, {
      type: "subAgentActivity",
      id: `call-${id}`,
      kind: "started",
      agentThreadId: id,
      agentPath: `/root/${name}`,
    }),
  begin: (threadId) => ({
    method: "turn/started",
    params: { threadId, turn: { id: `turn-${threadId}`, items: [], status: "inProgress" } },
  }),
  say: (id, text) => codex.item(id, { type: "agentMessage", id: `msg-${id}`, text, phase: "final_answer" }),
  end: (threadId, status = "completed", error = null) => ({
    method: "turn/completed",
    params: { threadId, turn: { id: `turn-${threadId}`, items: [], status, error } },
  }),
}
