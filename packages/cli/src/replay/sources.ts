// The options that say what to read, which `replay` and `serve` share.

import type { Adapter } from "@agent-rollcall/core"
import * as Args from "@effect/cli/Args"
import type * as Command from "@effect/cli/Command"
import { CommandFailure, usageFailure } from "../failure.ts"
import { STDIN } from "../input.ts"
import { flag, valued } from "../options.ts"
import { loadAdapters } from "../outside-adapter.ts"
import { adapters as builtIn } from "../providers.ts"
import { noSessions, recentSessions } from "../recent.ts"
import type { Reading } from "./input.ts"

const namesOf = (adapters: ReadonlyArray<Adapter>) => adapters.map(({ name }) => name)

export const sourceOptions = {
  paths: Args.text({ name: "PATH" }).pipe(
    Args.withDescription("A recording, a saved session, a folder of them, or - for stdin."),
    Args.repeated,
  ),
  last: flag("last", "Open the latest saved session that has subagents."),
  follow: flag("follow", "Go on showing saved sessions as they grow, until Ctrl-C."),
  keepOpen: flag("keep-open", "Leave children open at the end of the input."),
  provider: valued("provider", "NAME", `Read the input as ${namesOf(builtIn).join(" or ")}, with no detection.`),
  adapter: valued("adapter", "FILE", "Load a module, and try the adapters that it exports first."),
}

type Sources = Command.Command.ParseConfig<typeof sourceOptions>

export async function adaptersFor({ adapter, provider }: Sources): Promise<ReadonlyArray<Adapter>> {
  const outside = adapter === undefined ? [] : await loadAdapters(adapter)
  const adapters = [...outside, ...builtIn.filter(({ name }) => !namesOf(outside).includes(name))]
  if (provider === undefined || namesOf(adapters).includes(provider)) return adapters
  throw usageFailure(`There is no provider named ${provider}; use ${namesOf(adapters).join(" or ")}.`)
}

export async function pathsOf(options: Sources & Reading): Promise<ReadonlyArray<string>> {
  const { paths, last, follow } = options
  if (last && paths.length > 0) throw usageFailure("Choose one of --last and a path.")
  if (follow && !last && (paths.length !== 1 || paths[0] === STDIN)) {
    throw usageFailure("--follow takes one path, or --last.")
  }
  if (paths.indexOf(STDIN) !== paths.lastIndexOf(STDIN)) throw usageFailure("Stdin can be read only once.")
  if (!last) return paths
  const [latest] = await recentSessions(options, 1)
  if (latest === undefined) throw new CommandFailure(noSessions(options))
  return [latest.path]
}
