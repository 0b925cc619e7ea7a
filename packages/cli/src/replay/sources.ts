// What to read, by the flags that `replay` and `serve` share.

import type { Adapter } from "@agent-rollcall/core"
import { CommandFailure, usageFailure } from "../failure.ts"
import { STDIN } from "../input.ts"
import { anyOf } from "../phrases.ts"
import { adapters as builtIn } from "../providers.ts"
import { noSessions, recentSessions } from "../recent.ts"
import type { SOURCE_FLAGS } from "../usage/commands.ts"
import type { Flags } from "../usage/flags.ts"
import type { Reading } from "./input.ts"

const namesOf = (adapters: ReadonlyArray<Adapter>) => adapters.map(({ name }) => name)

type Sources = Flags<(typeof SOURCE_FLAGS)[number]>

export async function adaptersFor({ adapter, provider }: Sources): Promise<ReadonlyArray<Adapter>> {
  const outside = adapter === undefined ? [] : await (await import("./outside-adapter.ts")).loadAdapters(adapter)
  const adapters = [...outside, ...builtIn.filter(({ name }) => !namesOf(outside).includes(name))]
  if (provider === undefined || namesOf(adapters).includes(provider)) return adapters
  throw usageFailure(`There is no provider named ${provider}; use ${anyOf(namesOf(adapters))}.`)
}

export async function pathsOf(
  paths: ReadonlyArray<string>,
  options: Sources & Reading,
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
