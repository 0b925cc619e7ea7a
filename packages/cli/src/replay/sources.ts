// What to read and where it goes, by the flags that `replay` and `serve` share.

import { type Adapter, createRollcall, type RollcallOptions } from "@agent-rollcall/core"
import { anyOf, CommandFailure, usageFailure } from "../failure.ts"
import { listingOf } from "../listing.ts"
import { AGENTS, builtInAdapters } from "../providers.ts"
import { noSessions, recentSessions } from "../recent.ts"
import type { SOURCE_FLAGS } from "../usage/commands.ts"
import type { Flags } from "../usage/flags.ts"
import { type Destination, type InputOptions, STDIN } from "./input.ts"

const namesOf = (adapters: ReadonlyArray<Adapter>) => adapters.map(({ name }) => name)

type Sources = Flags<(typeof SOURCE_FLAGS)[number]>

export async function adaptersFor({ adapter, provider }: Partial<Sources>): Promise<ReadonlyArray<Adapter>> {
  const outside = adapter === undefined ? [] : await (await import("./outside-adapter.ts")).loadAdapters(adapter)
  const builtIn = await builtInAdapters()
  const adapters = [...outside, ...builtIn.filter(({ name }) => !namesOf(outside).includes(name))]
  if (provider === undefined || namesOf(adapters).includes(provider)) return adapters
  if (AGENTS.has(provider)) throw usageFailure(`${provider} speaks ACP, so write --provider acp.`)
  throw usageFailure(`There is no provider named ${provider}; use ${anyOf(namesOf(adapters))}.`)
}

export async function pathsOf(
  paths: ReadonlyArray<string>,
  options: Sources & InputOptions,
): Promise<ReadonlyArray<string>> {
  const { last, follow } = options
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

function inMemory(settings: RollcallOptions): Destination {
  const rollcall = createRollcall(settings)
  return {
    rollcall,
    listing: async () => listingOf(rollcall),
    close: async () => {},
  }
}

/** A store is opened only for input that may be read, so that a mistyped path leaves no new store behind. */
export async function openDestination(
  paths: ReadonlyArray<string>,
  options: InputOptions & Flags<"db" | "follow">,
  settings: RollcallOptions,
): Promise<Destination> {
  if (options.db === undefined) return inMemory(settings)
  const { inStore, mayBeRead } = await import("./stored.ts")
  for (const path of paths) if (await mayBeRead(path, options)) return inStore(options.db, options.keepOpen, settings)
  return inMemory(settings)
}
