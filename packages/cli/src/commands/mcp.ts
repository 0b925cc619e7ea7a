import { usageFailure } from "../failure.ts"
import { serveTools } from "../mcp/serve.ts"
import type { FlagsOf } from "../usage/commands.ts"

export async function run({ config, db, caller }: FlagsOf<"mcp">): Promise<void> {
  if (config === undefined) throw usageFailure("Give a config: rollcall mcp --config FILE.")
  await serveTools({ config, db, caller })
}
