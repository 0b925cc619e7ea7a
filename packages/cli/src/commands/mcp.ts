// The tools on stdio, from the config to the last child's process.

import { createRollcall } from "@agent-rollcall/core"
import { createDelegation, SpawnRefused } from "@agent-rollcall/delegation"
import { serveStdio } from "@agent-rollcall/delegation/mcp"
import { randomUUID } from "node:crypto"
import { usageFailure } from "../failure.ts"
import { readConfig } from "../mcp/config.ts"
import { callerSessionId, createRunners, depthLeft } from "../mcp/runners.ts"
import { settingsOf } from "../settings.ts"
import { watchSignals } from "../signals.ts"
import { openStore } from "../store.ts"
import { printDiagnostics, warn } from "../terminal/output.ts"
import type { FlagsOf } from "../usage/commands.ts"

const DEFAULT_MAX_DEPTH = 4

function refuseAsTooDeep(): never {
  throw new SpawnRefused("too_deep", "Subagents may not nest any deeper. Do this task yourself.")
}

async function serveTools(config: string, flags: FlagsOf<"mcp">): Promise<void> {
  const { db, caller } = flags
  const { providers = {}, budget, timeoutMs, maxDepth = DEFAULT_MAX_DEPTH, ...options } = await readConfig(config)
  const settings = await settingsOf(flags, options.prices)
  const depth = depthLeft(maxDepth)
  const callerId = caller ?? callerSessionId() ?? randomUUID()
  const durable = db === undefined ? undefined : await openStore(db, warn, settings)
  const rollcall = durable ?? createRollcall(settings)
  const endDiagnostics = printDiagnostics(rollcall, "mcp", warn)
  const runners = createRunners(rollcall, providers, depth - 1)
  const delegation = createDelegation(rollcall, { ...options, maxDepth, runners, prices: settings.prices })
  const signals = watchSignals()

  async function shutDown(): Promise<void> {
    await delegation.close()
    await Promise.all(Object.values(runners).map((runner) => runner.close()))
    await durable?.flush().finally(durable.close)
  }

  try {
    if (budget !== undefined) delegation.setBudget(callerId, budget)
    const server = serveStdio(depth > 0 ? delegation : { ...delegation, spawn: refuseAsTooDeep }, {
      callerId,
      timeoutMs,
      onError: (error) => warn(`rollcall: ${error.message}`),
    })
    await Promise.race([server.closed, signals.first])
    await server.close()
  } finally {
    // After a second signal, the exit of this process ends the providers'.
    await Promise.race([shutDown(), signals.second]).finally(signals.close)
    endDiagnostics()
  }
}

export async function run(flags: FlagsOf<"mcp">): Promise<void> {
  if (flags.config === undefined) throw usageFailure("Give a config: rollcall mcp --config FILE.")
  await serveTools(flags.config, flags)
}
