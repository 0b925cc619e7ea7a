// The real OpenCode binaries, with every default that reaches out turned off, and a scripted model.

import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdirSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { type Call, promptOf, type Scripts } from "./chat-model.ts"
import { LOOPBACK, relay } from "./relay.ts"
import { type Sandbox, startSandbox, SYSTEM_PATH } from "./sandbox.ts"

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url))

const PLATFORM = `${process.platform}-${process.arch}`
const BINS = {
  1: here(`../node_modules/opencode-${PLATFORM}/bin/opencode`),
  2: here(`../node_modules/@opencode/cli-${PLATFORM}/bin/opencode`),
}
export type Version = keyof typeof BINS

const PASSWORD = "dummy-password"

/** Dollars for a million tokens, and so what one call costs. */
const PRICE = { input: 100, output: 300, cache_read: 25 }
export const USD_PER_CALL = 0.01

export const task = (script: string, more: object = {}): Call => ({
  tool: "task",
  input: { description: script, prompt: script, subagent_type: "general", ...more },
})

/** Version 2's `task`. */
export const subagent = (script: string, more: object = {}): Call => ({
  tool: "subagent",
  input: { description: script, prompt: promptOf(script), agent: "general", ...more },
})

const MODEL = { tool_call: true, cost: PRICE, limit: { context: 100_000, output: 1000 } }

// Version 2 reads version 1's settings.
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

const NESTING = {
  experimental: { subagent_depth: 2 },
  agent: { ...CONFIG.agent, general: { permission: { question: "allow", task: "allow" } } },
}

/** Prepares the sandbox's home, and gives OpenCode's whole environment. */
export function furnish({ home, env, model, write }: Sandbox, version: Version = 1): Record<string, string> {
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
    OPENCODE_DISABLE_FREE_MODELS: "1",
    OPENCODE_DISABLE_CLAUDE_CODE: "1",
    AWS_EC2_METADATA_DISABLED: "true",
    METADATA_SERVER_DETECTION: "none",
    OPENCODE_SERVER_PASSWORD: PASSWORD,
    OPENCODE_CONFIG_CONTENT: JSON.stringify(version === 1 ? CONFIG : { ...CONFIG, ...NESTING }),
  }
}

/** The options with which `spawnOpenCode` runs this version in the sandbox. */
export function processIn(sandbox: Sandbox, version: Version) {
  const path = BINS[version]
  if (!existsSync(path)) throw new Error(`${path} is missing. These tests need Linux, and npm run test:live.`)
  return {
    // A server does not end with its stdin, so it is bound to the test's process.
    bin: sandbox.launcher("setpriv", "--pdeathsig=KILL", path),
    args: ["--port", String(sandbox.serverPort)],
    cwd: sandbox.home,
    env: furnish(sandbox, version),
  }
}

export async function scriptedOpenCode(scripts: Scripts, version: Version = 1) {
  const sandbox = await startSandbox(scripts)
  const { model, cwd, home, serverPort } = sandbox
  const { bin, args, ...options } = processIn(sandbox, version)
  const server = spawn(bin, ["serve", "--hostname", "127.0.0.1", ...args], {
    ...options,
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
  throw new Error(`OpenCode ${version} exited before it listened.`)
}
