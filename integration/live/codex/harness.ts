import { createRollcall, type Diagnostic, type RollcallOptions, type SubagentEvent } from "@agent-rollcall/core"
import { type CodexProcessOptions, spawnCodex } from "@agent-rollcall/codex-adapter"
import { onTestFinished } from "vitest"
import { type MultiAgentVersion, scriptedCodex, type Scripts } from "../support/codex.ts"

export const VERSIONS = ["v1", "v2"] as const

/** A step's `after`, which the test opens. */
export function latch() {
  let open = () => {}
  const opened = new Promise<void>((resolve) => (open = resolve))
  return { open, after: () => opened }
}

/** A step that runs a command, and goes on after `waitMs` if that has not ended. */
export const exec = (cmd: string, waitMs = 250, more = {}) => ({
  call: { name: "exec_command", arguments: JSON.stringify({ cmd, yield_time_ms: waitMs, ...more }) },
})

export async function setUp(version: MultiAgentVersion, scripts: Scripts) {
  const scripted = await scriptedCodex(version, scripts)
  onTestFinished(scripted.close)
  const { model, options } = scripted

  function watch(settings?: RollcallOptions) {
    const rollcall = createRollcall(settings)
    const events: Array<SubagentEvent> = []
    const diagnostics: Array<Diagnostic> = []
    rollcall.subscribe((event) => events.push(event))
    rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
    const child = (name: string) => rollcall.get(model.threadIdOf(name) ?? "")
    async function spawn(more: CodexProcessOptions = {}) {
      const client = await spawnCodex(rollcall, { ...options, ...more })
      onTestFinished(client.close)
      return client
    }
    return { rollcall, events, diagnostics, child, spawn }
  }

  const exactUsage = (name: string) => ({ ...model.usageOf(name), complete: true })
  return { model, options, exactUsage, watch, ...watch() }
}
