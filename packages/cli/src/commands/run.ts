import { usageFailure } from "../failure.ts"
import { runAgent } from "../run/agent.ts"
import { formatOf, notStdout, onlyWith, parsePort } from "../usage/checks.ts"
import type { FlagsOf } from "../usage/commands.ts"

export async function run(flags: FlagsOf<"run">, [provider, prompt, ...spare]: ReadonlyArray<string>): Promise<void> {
  if (provider !== "codex" && provider !== "claude") {
    throw usageFailure("Name the provider first: rollcall run codex|claude PROMPT.")
  }
  if (!prompt?.trim()) throw usageFailure(`Give a prompt: rollcall run ${provider} PROMPT.`)
  if (spare.length > 0) throw usageFailure("The prompt is one argument: put it in quotes.")
  notStdout(flags, "record")
  onlyWith(flags, "record", ["overwrite", "blankProse"])
  onlyWith(flags, "serve", ["port"])
  const port = flags.serve ? parsePort(flags.port) : undefined
  await runAgent({ ...flags, provider, prompt, port, format: formatOf(flags) })
}
