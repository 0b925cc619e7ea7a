import { spawnCodex } from "@agent-rollcall/codex-adapter"
import type { Rollcall } from "@agent-rollcall/core"
import type { AgentClient, ProcessOptions } from "@agent-rollcall/node"
import * as Schema from "effect/Schema"
import { plainMessageOf } from "../failure.ts"
import { warn } from "../terminal/output.ts"

const CodexSettings = Schema.Struct({
  config: Schema.Struct({
    mcp_servers: Schema.Record({
      key: Schema.String,
      value: Schema.Struct({ command: Schema.optional(Schema.Unknown) }),
    }),
  }),
})

/** Codex keeps its own environment from its MCP servers, so each of them is given these variables by name. */
export async function spawnCodexHandingOn(
  rollcall: Rollcall,
  options: ProcessOptions,
  handedOn: Readonly<Record<string, string>> = {},
): Promise<AgentClient> {
  const client = await spawnCodex(rollcall, options)

  async function overrides() {
    const settings = await client.request("config/read", { cwd: options.cwd }).catch((error) => {
      warn(`rollcall: the MCP servers of Codex are not told the depth: ${plainMessageOf(error)}`)
    })
    const servers = Schema.is(CodexSettings)(settings) ? Object.entries(settings.config.mcp_servers) : []
    const local = servers.filter(([, { command }]) => typeof command === "string")
    const variables = Object.entries(handedOn)
    return Object.fromEntries(
      local.flatMap(([server]) => variables.map(([name, value]) => [`mcp_servers.${server}.env.${name}`, value])),
    )
  }

  return { ...client, start: async (thread) => client.start({ ...thread, params: { config: await overrides() } }) }
}
