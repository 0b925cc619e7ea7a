// The real OpenCode binary, with every default that reaches out turned off, and a scripted model.

import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { PRICE, type Scripts, startScriptedModel } from "./opencode-model.ts"
import { LOOPBACK, relay } from "./opencode-relay.ts"

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url))

const BIN = here(`../node_modules/opencode-${process.platform}-${process.arch}/bin/opencode`)
const SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
const NAMESPACE = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
const PASSWORD = "dummy-password"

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

function furnish(home: string): Record<string, string> {
  const [settings, tools] = [join(home, ".config/opencode"), join(home, "bin")]
  for (const folder of [join(settings, "node_modules"), tools]) mkdirSync(folder, { recursive: true })
  // With these, OpenCode takes its plugin package for installed.
  const lock = { packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } }
  writeFileSync(join(settings, "package-lock.json"), JSON.stringify(lock))
  // OpenCode downloads ripgrep if it finds none. No script searches, so this stands in where the system has none.
  writeFileSync(join(tools, "rg"), '#!/bin/sh\necho "ripgrep is not installed" >&2\nexit 2\n', { mode: 0o755 })
  return {
    PATH: `${SYSTEM_PATH}:${tools}`,
    HOME: home,
    TMPDIR: home,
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

/** A namespace that has only loopback, where the system can make one. */
function isolation(): ReadonlyArray<string> {
  const { status } = spawnSync("env", [...NAMESPACE, "true"], { env: { PATH: SYSTEM_PATH } })
  if (status === 0) return NAMESPACE
  console.warn("No network namespace can be made here, so only its settings keep OpenCode offline.")
  return []
}

export async function scriptedOpenCode(scripts: Scripts) {
  if (!existsSync(BIN)) throw new Error(`${BIN} is missing. These tests need Linux, and npm run test:live.`)
  const home = realpathSync(mkdtempSync(join(tmpdir(), "rollcall-oc-")))
  const cwd = join(home, "project")
  mkdirSync(cwd)
  const model = await startScriptedModel(join(home, "model.sock"), scripts)
  const inside = [
    process.execPath,
    here("../../../node_modules/tsx/dist/cli.mjs"),
    here("opencode-inside.ts"),
    BIN,
    home,
  ]
  const server = spawn("env", [...isolation(), ...inside], {
    cwd: home,
    env: furnish(home),
    stdio: ["pipe", "pipe", "inherit"],
  })
  const exited = once(server, "exit")
  const link = await relay(LOOPBACK, { path: join(home, "server.sock") })

  async function close(): Promise<void> {
    server.stdin.end()
    await exited
    link.close()
    model.close()
    rmSync(home, { recursive: true, force: true, maxRetries: 5 })
  }

  const isReady = await Promise.race([once(server.stdout, "data").then(() => true), exited.then(() => false)])
  if (isReady) return { model, link, cwd, home, options: { url: link.url, password: PASSWORD }, close }
  await close()
  throw new Error(`${BIN} exited before it listened.`)
}
