// The real Copilot CLI in a sandbox, with the scripted model as its provider.

import { fileURLToPath } from "node:url"
import { type Call, promptOf, type Scripts } from "./chat-model.ts"
import { startSandbox } from "./sandbox.ts"

const inModules = (path: string): string => fileURLToPath(new URL(`../node_modules/${path}`, import.meta.url))

export const COPILOT = inModules("@github/copilot-linux-x64/copilot")

/** Spawns a child that has this name, and follows the script of that name. */
export const task = (name: string, mode: "sync" | "background" = "background"): Call => ({
  tool: "task",
  input: { name, description: `Job ${name}`, prompt: promptOf(name), agent_type: "general-purpose", mode },
})

export const bash = (command: string, more: object = {}): Call => ({
  tool: "bash",
  input: { command, description: "Run a command", ...more },
})

/** `options` are those of `spawnCopilot`. A call that has no step, as when a root is woken, gets "Noted.". */
export async function scriptedCopilot(scripts: Scripts) {
  const sandbox = await startSandbox(scripts, { otherwise: { say: "Noted." } })
  const env = {
    ...sandbox.env,
    // No login, telemetry or updates.
    COPILOT_OFFLINE: "true",
    COPILOT_PROVIDER_BASE_URL: sandbox.model.url,
    COPILOT_PROVIDER_API_KEY: "dummy-key-of-the-tests",
    COPILOT_MODEL: "scripted",
  }
  return { ...sandbox, options: { bin: sandbox.launcher(COPILOT), cwd: sandbox.cwd, env } }
}
