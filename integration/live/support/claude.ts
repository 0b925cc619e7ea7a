// The real `claude` binary, cut off from the user's account and files, and pointed at a scripted model.

import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { type ClaudeModel, type Scripts, startClaudeModel } from "./claude-model.ts"

export * from "./claude-model.ts"

export interface ClaudeSandbox {
  readonly model: ClaudeModel
  /** For `spawnClaude`. The environment alone selects the model, so `bin`, `cwd` and `env` also serve the command. */
  readonly options: {
    readonly bin: string
    readonly cwd: string
    readonly env: Readonly<Record<string, string>>
    readonly args: ReadonlyArray<string>
  }
  /** Ends the model and removes the files. Close the client first. */
  readonly close: () => void
}

function findBinary(): string {
  const name = `claude-agent-sdk-${process.platform}-${process.arch}`
  const found = [`${name}/claude`, `${name}-musl/claude`, `${name}/claude.exe`]
    .map((path) => fileURLToPath(new URL(`../node_modules/@anthropic-ai/${path}`, import.meta.url)))
    .find((path) => existsSync(path))
  if (found === undefined) throw new Error("The claude binary is not installed. Run `npm ci` in integration/live.")
  return found
}

export async function claudeSandbox(scripts: Scripts): Promise<ClaudeSandbox> {
  const bin = findBinary()
  const home = realpathSync(mkdtempSync(join(tmpdir(), "rollcall-claude-")))
  const cwd = join(home, "project")
  mkdirSync(cwd)
  const model = await startClaudeModel(scripts)
  const env = {
    PATH: process.env.PATH ?? "",
    SHELL: "/bin/bash",
    HOME: home,
    TMPDIR: home,
    XDG_RUNTIME_DIR: home,
    CLAUDE_CODE_TMPDIR: home,
    CLAUDE_CONFIG_DIR: join(home, ".claude"),
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: "dummy-key-for-the-scripted-model",
    ANTHROPIC_MODEL: "claude-sonnet-4-5",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_TELEMETRY: "1",
  }
  return {
    model,
    options: { bin, cwd, env, args: ["--permission-mode", "default", "--disable-slash-commands"] },
    close() {
      model.close()
      rmSync(home, { recursive: true, force: true, maxRetries: 5 })
    },
  }
}
