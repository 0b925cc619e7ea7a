import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import { usageFailure } from "../failure.ts"
import { dbOption, valued } from "../options.ts"

const config = {
  config: valued("config", "FILE", "The default provider, the roles and the limits, as JSON."),
  db: dbOption("Keep the subagents in a store"),
  root: valued("root", "ID", "The root of the subagents. The default is the calling agent's session id."),
}

async function run({
  config,
  ...rest
}: {
  config: string | undefined
  db: string | undefined
  root: string | undefined
}) {
  if (config === undefined) throw usageFailure("Give a config: rollcall mcp --config FILE.")
  const { serveTools } = await import("../mcp/serve.ts")
  await serveTools({ ...rest, config })
}

// A signal must not cut it short: it answers signals itself, by cancelling every child.
export const mcpCommand = Command.make("mcp", config, (options) =>
  Effect.uninterruptible(Effect.tryPromise({ try: () => run(options), catch: (error) => error })),
).pipe(Command.withDescription("Let an agent delegate to Codex and Claude Code: an MCP server on stdio."))
