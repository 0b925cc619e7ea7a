import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import { usageFailure } from "../failure.ts"
import { dbOption, parsePort, portOption } from "../options.ts"
import { adaptersFor, pathsOf, sourceOptions } from "../replay/sources.ts"

const config = { ...sourceOptions, db: dbOption("The store to show, which also takes any PATH"), port: portOption }

async function run(given: Command.Command.ParseConfig<typeof config>): Promise<void> {
  if (given.paths.length === 0 && !given.last && given.db === undefined) {
    throw usageFailure("Name what to serve: a recording, a folder, - for stdin, --last or --db DB.")
  }
  const options = { ...given, port: parsePort(given.port), adapters: await adaptersFor(given), filters: {} }
  const paths = await pathsOf(options)
  const { serve } = await import("../serve/serve.ts")
  await serve({ ...options, paths })
}

// It answers signals itself, to close the store and tell its clients.
export const serveCommand = Command.make("serve", config, (options) =>
  Effect.uninterruptible(Effect.tryPromise({ try: () => run(options), catch: (error) => error })),
).pipe(Command.withDescription("Show recordings, saved sessions or a store on a timeline page, and print its URL."))
