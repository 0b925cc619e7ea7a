import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { Adapter } from "@agent-rollcall/core"
import { listSessions, replayPath } from "@agent-rollcall/node"
import { adapters, withoutShortcuts } from "../adapters.ts"
import { type Input, writeInput } from "../input.ts"
import { expectAgreement, expectSound, observe, type Way } from "./observe.ts"

export async function checkSaved(input: Input): Promise<void> {
  const home = mkdtempSync(join(tmpdir(), "rollcall-fuzz-"))
  const env = { CODEX_HOME: home, CLAUDE_CONFIG_DIR: home, COPILOT_HOME: home, QWEN_HOME: home }
  const reading =
    (among: ReadonlyArray<Adapter>): Way =>
    async (rollcall) => [
      await replayPath(rollcall, home, { adapters: among }),
      await listSessions({ adapters: among, env, userHome: home }),
    ]
  try {
    writeInput(input, home)
    const slow = await observe(reading(adapters.map(withoutShortcuts)), "all")
    expectSound(slow)
    await expectAgreement("A saved session is the same with no shortcut", reading(adapters), slow)
  } finally {
    rmSync(home, { recursive: true, force: true })
  }
}
