import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import { usageFailure } from "../failure.ts"
import { recordingFlags, valued } from "../options.ts"

const USAGE = "rollcall record -o FILE -- COMMAND…"

const config = {
  command: Args.text({ name: "COMMAND" }).pipe(
    Args.withDescription("After --, the provider's binary and its arguments."),
    Args.repeated,
  ),
  output: valued("output", "FILE", "The recording to write.").pipe(Options.withAlias("o")),
  ...recordingFlags,
}

async function run({ command: [bin, ...args], output, ...flags }: Command.Command.ParseConfig<typeof config>) {
  if (output === undefined) throw usageFailure(`Name the file to write: ${USAGE}`)
  if (output === "-") throw usageFailure("Stdout carries the provider's frames, so the recording needs a file.")
  if (!bin) throw usageFailure(`Give the provider's command: ${USAGE}`)
  const { relay } = await import("../record/relay.ts")
  await relay(bin, args, output, flags)
}

// A signal must not cut it short: it passes signals on, and ends when the provider does.
export const recordCommand = Command.make("record", config, (options) =>
  Effect.uninterruptible(Effect.tryPromise({ try: () => run(options), catch: (error) => error })),
).pipe(Command.withDescription("Sit between an app and its provider, and record what passes."))
