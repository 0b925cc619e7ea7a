import { usageFailure } from "../failure.ts"
import { adaptersFor, pathsOf } from "../replay/sources.ts"
import { serve } from "../serve/serve.ts"
import { parsePort } from "../usage/checks.ts"
import type { FlagsOf } from "../usage/commands.ts"

export async function run(flags: FlagsOf<"serve">, operands: ReadonlyArray<string>): Promise<void> {
  if (operands.length === 0 && !flags.last && flags.db === undefined) {
    throw usageFailure("Name what to serve: a recording, a folder, - for stdin, --last or --db DB.")
  }
  const options = { ...flags, port: parsePort(flags.port), adapters: await adaptersFor(flags), filters: {} }
  await serve({ ...options, paths: await pathsOf(operands, options) })
}
