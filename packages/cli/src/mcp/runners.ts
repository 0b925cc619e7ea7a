import type { AgentClient } from "@agent-rollcall/node"
import type { Rollcall } from "@agent-rollcall/core"
import { threadRunner, type WorkContext } from "@agent-rollcall/delegation"
import * as Schema from "effect/Schema"
import { resolve } from "node:path"
import { messageOf } from "../failure.ts"
import { warn } from "../terminal/output.ts"
import type { ProviderConfig } from "./config.ts"
import { childEnvironment, DEPTH_LEFT } from "./environment.ts"

const CodexSettings = Schema.Struct({
  config: Schema.Struct({
    mcp_servers: Schema.Record({
      key: Schema.String,
      value: Schema.Struct({ command: Schema.optional(Schema.Unknown) }),
    }),
  }),
})

const processOptions = (provider: string, { env, cwd = ".", ...rest }: ProviderConfig, depth: number) => ({
  ...rest,
  binSetting: `\`providers.${provider}.bin\` in the config`,
  cwd: resolve(cwd),
  env: childEnvironment(depth, env),
})

/** Claude tells its dollars only when a turn ends, so within a turn it must keep the limit itself. */
function dollarLimit({ remaining }: WorkContext) {
  const { usd } = remaining()
  return { args: usd === undefined ? [] : [`--max-budget-usd=${usd}`] }
}

async function openClaude(rollcall: Rollcall, config: ProviderConfig, depth: number) {
  const { spawnClaude } = await import("@agent-rollcall/claude-adapter")
  return spawnClaude(rollcall, processOptions("claude", config, depth))
}

async function openCodex(rollcall: Rollcall, config: ProviderConfig, depth: number): Promise<AgentClient> {
  const { spawnCodex } = await import("@agent-rollcall/codex-adapter")
  const options = processOptions("codex", config, depth)
  const client = await spawnCodex(rollcall, options)

  /** Codex keeps its own environment from its MCP servers, so each of them is given the depth by name. */
  async function depthOverrides() {
    const settings = await client.request("config/read", { cwd: options.cwd }).catch((error) => {
      warn(`rollcall: the MCP servers of Codex are not told the depth: ${messageOf(error)}`)
    })
    const servers = Schema.is(CodexSettings)(settings) ? Object.entries(settings.config.mcp_servers) : []
    const local = servers.filter(([, { command }]) => typeof command === "string")
    return Object.fromEntries(local.map(([name]) => [`mcp_servers.${name}.env.${DEPTH_LEFT}`, String(depth)]))
  }

  return { ...client, start: async (thread) => client.start({ ...thread, params: { config: await depthOverrides() } }) }
}

/** No provider is loaded or started before its first child. `depth` is what those children may delegate in turn. */
export const createRunners = (
  rollcall: Rollcall,
  { codex = {}, claude = {} }: { readonly codex?: ProviderConfig; readonly claude?: ProviderConfig },
  depth: number,
) => ({
  codex: threadRunner({ open: () => openCodex(rollcall, codex, depth), reportsUsd: false }),
  claude: threadRunner({
    open: () => openClaude(rollcall, claude, depth),
    reportsUsd: true,
    threadOptions: dollarLimit,
  }),
})
