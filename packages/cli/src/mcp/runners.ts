// Starts the providers that the tools delegate to, in an environment that is their own and bounds how deep they go.

import type { Rollcall } from "@agent-rollcall/core"
import { threadRunner } from "@agent-rollcall/delegation"
import { resolve } from "node:path"
import { usageFailure } from "../failure.ts"
import { type Agent, agentNamed, AGENTS } from "../providers.ts"
import type { ProviderConfig } from "./config.ts"

/** How many more levels may be delegated. Each process in a chain has a tree of its own, so no tree can count them. */
const DEPTH_LEFT = "ROLLCALL_DEPTH_LEFT"

const SESSION_IDS = [...AGENTS.values()].flatMap(({ sessionVariable }) => sessionVariable ?? [])

/** With these, a child would take itself for a part of the caller's session. */
const OF_THE_CALLER = new Set([
  ...SESSION_IDS,
  ...[...AGENTS.values()].flatMap(({ callerVariables = [] }) => callerVariables),
])

export const callerSessionId = (): string | undefined => SESSION_IDS.map((name) => process.env[name]).findLast(Boolean)

export function depthLeft(maxDepth: number): number {
  const inherited = process.env[DEPTH_LEFT]
  if (!inherited) return maxDepth
  if (!/^\d+$/.test(inherited)) throw usageFailure(`${DEPTH_LEFT} must be a whole number.`)
  return Math.min(maxDepth, Number(inherited))
}

function childEnvironment(added: Readonly<Record<string, string>>) {
  const inherited = Object.entries(process.env).filter(([name]) => !OF_THE_CALLER.has(name))
  return { ...Object.fromEntries(inherited), ...added }
}

function runnerFor(rollcall: Rollcall, name: string, agent: Agent, config: ProviderConfig, depth: number) {
  const { client, clientForMcp = client, reportsUsd, threadOptions } = agent
  const { env, cwd = ".", ...rest } = config
  async function open() {
    const spawn = await clientForMcp()
    const handedOn = { [DEPTH_LEFT]: String(depth) }
    const binSetting = `\`providers.${name}.bin\` in the config`
    const options = { ...rest, binSetting, cwd: resolve(cwd), env: childEnvironment({ ...env, ...handedOn }) }
    return spawn(rollcall, options, handedOn)
  }
  return threadRunner({ open, reportsUsd, threadOptions })
}

/** No provider is loaded or started before its first child. `depth` is what those children may delegate in turn. */
export const createRunners = (
  rollcall: Rollcall,
  configs: Readonly<Record<string, ProviderConfig | undefined>>,
  depth: number,
) =>
  Object.fromEntries(
    [...new Set([...AGENTS.keys(), ...Object.keys(configs)])].flatMap((name) => {
      const agent = agentNamed(name)
      return agent === undefined ? [] : [[name, runnerFor(rollcall, name, agent, configs[name] ?? {}, depth)] as const]
    }),
  )
