// The real Codex binary, cut off from the user's account and settings, with a scripted model on loopback.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { type MultiAgentVersion, type ScriptedModel, type Scripts, startScriptedModel } from "./codex-model.ts"

export type { MultiAgentVersion, Scripts } from "./codex-model.ts"

/** The model decides which multi-agent version Codex uses. */
const MODELS = { v1: "gpt-5.5", v2: "gpt-6.3-astra" }

const configOf = (version: MultiAgentVersion, port: number): string => `
model = "${MODELS[version]}"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
agents.max_depth = 3

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
shell_snapshot = false

[model_providers.scripted]
name = "scripted"
base_url = "http://127.0.0.1:${port}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`

export interface ScriptedCodex {
  readonly model: ScriptedModel
  /** For `spawnCodex`. `bin` is npm's wrapper, and `env` is the whole environment. */
  readonly options: { readonly bin: string; readonly cwd: string; readonly env: Readonly<Record<string, string>> }
  /** Call it once Codex has exited. */
  readonly close: () => void
}

export async function scriptedCodex(version: MultiAgentVersion, scripts: Scripts): Promise<ScriptedCodex> {
  const model = await startScriptedModel(version, scripts)
  const home = mkdtempSync(join(tmpdir(), "rollcall-codex-"))
  const [codexHome, cwd] = [join(home, ".codex"), join(home, "project")]
  for (const folder of [codexHome, cwd]) mkdirSync(folder)
  writeFileSync(join(codexHome, "config.toml"), configOf(version, model.port))
  const PATH = [dirname(process.execPath), "/usr/bin", "/bin"].join(delimiter)
  return {
    model,
    options: {
      bin: fileURLToPath(new URL("../node_modules/.bin/codex", import.meta.url)),
      cwd,
      env: { PATH, HOME: home, CODEX_HOME: codexHome, SCRIPTED_API_KEY: "dummy" },
    },
    close() {
      model.close()
      rmSync(home, { recursive: true, force: true, maxRetries: 5 })
    },
  }
}
