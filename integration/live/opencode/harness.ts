import { createRollcall, type Diagnostic, type RollcallOptions, type SubagentEvent } from "@agent-rollcall/core"
import { connectOpenCode, type OpenCodeHttpOptions } from "@agent-rollcall/opencode-adapter"
import { afterAll, expect, onTestFinished } from "vitest"
import type { Scripts, Step } from "../support/chat-model.ts"
import { scriptedOpenCode, type Version } from "../support/opencode.ts"

export function latch() {
  let open = () => {}
  const opened = new Promise<void>((resolve) => (open = resolve))
  return { open, after: () => opened }
}

/** One server for a file, since it is slow to start. */
export async function serve(version: Version = 1) {
  const scripts: Record<string, ReadonlyArray<Step>> = {}
  const server = await scriptedOpenCode(scripts, version)
  afterAll(server.close)

  async function join(more: Scripts, options: Partial<OpenCodeHttpOptions> = {}, settings?: RollcallOptions) {
    Object.assign(scripts, more)
    const rollcall = createRollcall(settings)
    const events: Array<SubagentEvent> = []
    const diagnostics: Array<Diagnostic> = []
    rollcall.subscribe((event) => events.push(event))
    rollcall.onDiagnostic((diagnostic) => diagnostics.push(diagnostic))
    const client = await connectOpenCode(rollcall, { ...server.options, reconnectDelayMs: 20, ...options })
    onTestFinished(async () => {
      server.link.mend()
      await client.close()
      expect(diagnostics).toEqual([])
    })
    const child = (name: string) => rollcall.list().find((subagent) => subagent.name === name)
    const ends = (name: string) =>
      events.flatMap(({ type, subagent }) => (type === "ended" && subagent.name === name ? [subagent.status] : []))
    const start = () => client.start({ cwd: server.cwd, params: { title: "test" } })
    return { rollcall, client, child, ends, start }
  }

  const calledFor = (name: string) => expect.poll(() => server.model.callsOf(name), { timeout: 45_000 }).toBe(1)
  return { ...server, scripts, join, calledFor }
}
