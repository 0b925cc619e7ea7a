import { type AcpProcessOptions, spawnAcp } from "@agent-rollcall/acp-adapter"
import { createRollcall, type Diagnostic, type RollcallOptions } from "@agent-rollcall/core"
import { onTestFinished } from "vitest"
import { scriptedAcp } from "../support/acp.ts"

export const PROTOCOLS = [1, 2] as const

export async function setUp(...script: Parameters<typeof scriptedAcp>) {
  const { model, options, close } = await scriptedAcp(...script)
  onTestFinished(close)

  function watch(settings?: RollcallOptions) {
    const rollcall = createRollcall(settings)
    const diagnostics: Array<Diagnostic> = []
    rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
    const child = (name: string) => rollcall.list().find(({ id }) => id.endsWith(`:${model.threadIdOf(name)}`))
    async function spawn(more: Partial<AcpProcessOptions> = {}) {
      const client = await spawnAcp(rollcall, { ...options, ...more })
      onTestFinished(client.close)
      return client
    }
    return { rollcall, diagnostics, child, spawn }
  }

  // codex-acp asks the model for a title, in a thread of its own that the script takes for a second root.
  const openChildren = () => model.open().filter((name) => name !== "root")
  return { openChildren, options, watch, ...watch() }
}
