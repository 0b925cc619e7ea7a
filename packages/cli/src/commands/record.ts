import { usageFailure } from "../failure.ts"
import { relay } from "../record/relay.ts"
import { notStdout } from "../usage/checks.ts"
import { COMMANDS, type FlagsOf } from "../usage/commands.ts"

const USAGE = `rollcall record ${COMMANDS.record.usage}`

export async function run(flags: FlagsOf<"record">, [bin, ...args]: ReadonlyArray<string>): Promise<void> {
  if (flags.output === undefined) throw usageFailure(`Name the file to write: ${USAGE}`)
  notStdout(flags, "output")
  if (!bin) throw usageFailure(`Give the provider's command: ${USAGE}`)
  await relay(bin, args, flags.output, flags)
}
