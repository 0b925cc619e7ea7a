// The real OpenCode binary, with every default that reaches out turned off, and a scripted model.

import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdirSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import type { Call, Scripts } from "./chat-model.ts"
import { LOOPBACK, relay } from "./relay.ts"
import { type Sandbox, startSandbox, SYSTEM_PATH } from "./sandbox.ts"

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url))

const BIN = here(`../node_modules/opencode-${process.platform}-${process.arch}/bin/opencode`)
const PASSWORD = "dummy-password"

/** Dollars for a million tokens, and so what one call costs. */
const PRICE = { input: 100, output: 300, cache_read: 25 }
export const USD_PER_CALL = 0.01

export const task = (script: string, more: object = {}): Call => ({
  tool: "task",
  input: { description: script, prompt: script, subagent_type: "general", ...more },
})

const MODEL = { tool_call: true, cost: PRICE, limit: { context: 100_000, output: 1000 } }

const CONFIG = {
  model: "scripted/m",
  small_model: "scripted/m",
  enabled_providers: ["scripted"],
  share: "disabled",
  autoupdate: false,
  permission: { bash: "ask", question: "allow" },
  agent: {
    general: { permission: { question: "allow" } },
    planner: { mode: "subagent", model: "scripted/deep", variant: "high", permission: { todowrite: "allow" } },
  },
  provider: {
    scripted: {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: "{env:SCRIPTED_URL}", apiKey: "dummy" },
      models: { m: MODEL, deep: { ...MODEL, variants: { high: { reasoningEffort: "high" } } } },
    },
  },
}

/** Prepares the sandbox's home, and gives OpenCode's whole environment. */
export function furnish({ home, env, model, write }: Sandbox): Record<string, string> {
  mkdirSync(join(home, ".config/opencode/node_modules"), { recursive: true })
  // With these, OpenCode takes its plugin package for installed.
  const lock = { packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } }
  write(".config/opencode/package-lock.json", JSON.stringify(lock))
  // OpenCode downloads ripgrep if it finds none. No script searches, so this stands in where the system has none.
  write("bin/rg", '#!/bin/sh\necho "ripgrep is not installed" >&2\nexit 2\n', 0o755)
  return {
    ...env,
    PATH: `${SYSTEM_PATH}:${join(home, "bin")}`,
    SCRIPTED_URL: model.url,
    npm_config_offline: "true",
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    OPENCODE_DISABLE_PROJECT_CONFIG: "1",
    OPENCODE_SERVER_PASSWORD: PASSWORD,
    OPENCODE_CONFIG_CONTENT: JSON.stringify(CONFIG),
  }
}

export async function scriptedOpenCode(scripts: Scripts) {
  if (!existsSync(BIN)) throw new Error(`${BIN} is missing. These tests need Linux, and npm run test:live.`)
  const sandbox = await startSandbox(scripts)
  const { model, cwd, home, serverPort } = sandbox
  // A server does not end with its stdin, so it is bound to the test's process.
  const bin = sandbox.launcher("setpriv", "--pdeathsig=KILL", BIN)
  const server = spawn(bin, ["serve", "--hostname", "127.0.0.1", "--port", String(serverPort)], {
    cwd: home,
    env: furnish(sandbox),
    stdio: ["ignore", "pipe", "inherit"],
  })
  const exited = once(server, "exit")
  const link = await relay(LOOPBACK, { ...LOOPBACK, port: serverPort })

  async function close(): Promise<void> {
    server.kill("SIGKILL")
    await exited
    link.close()
    await sandbox.close()
  }

  const isReady = await Promise.race([once(server.stdout, "data").then(() => true), exited.then(() => false)])
  if (isReady) return { model, link, cwd, home, options: { url: link.url, password: PASSWORD }, close }
  await close()
  throw new Error(`${BIN} exited before it listened.`)
}
