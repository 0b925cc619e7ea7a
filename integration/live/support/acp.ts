// The real codex-acp, driving the isolated Codex of `codex.ts`.

import { fileURLToPath } from "node:url"
import { type MultiAgentVersion, type ScriptedCodex, scriptedCodex, type Scripts } from "./codex.ts"

/** `options` are for `spawnAcp`. In the mode `read-only`, Codex asks before it writes. */
export async function scriptedAcp(
  version: MultiAgentVersion,
  scripts: Scripts,
  mode: "agent-full-access" | "read-only" = "agent-full-access",
): Promise<ScriptedCodex> {
  const codex = await scriptedCodex(version, scripts)
  const { bin, cwd, env } = codex.options
  const options = {
    bin: fileURLToPath(new URL("../node_modules/.bin/codex-acp", import.meta.url)),
    cwd,
    env: { ...env, CODEX_PATH: bin, MODEL_PROVIDER: "scripted", INITIAL_AGENT_MODE: mode, NO_BROWSER: "1" },
  }
  return { ...codex, options }
}
