import * as Descriptor from "@effect/cli/CommandDescriptor"
import type { Usage } from "@effect/cli/Usage"
import * as HashSet from "effect/HashSet"
import * as Option from "effect/Option"
import { usageFailure } from "./failure.ts"

type Flag = readonly [name: string, takesValue: boolean]

const BUILT_IN = ["--help", "-h", "--version", "--wizard"]

function flagsOf(usage: Usage): Array<Flag> {
  switch (usage._tag) {
    case "Named":
      return usage.names
        .filter((name) => name.startsWith("-"))
        .map((name) => [name, Option.isSome(usage.acceptedValues)])
    case "Optional":
    case "Repeated":
      return flagsOf(usage.usage)
    case "Alternation":
    case "Concat":
      return [...flagsOf(usage.left), ...flagsOf(usage.right)]
    default:
      return []
  }
}

/**
 * Puts a command's flags first and its paths after `--`. Left alone, @effect/cli takes a mistyped flag for a path,
 * misses the flags after `-`, and takes a file named `1` or `on` for the value of the switch before it.
 */
export function arrangeArguments(
  args: ReadonlyArray<string>,
  commands: ReadonlyArray<{ readonly descriptor: Descriptor.Command<unknown> }>,
): ReadonlyArray<string> {
  const [name, ...rest] = args
  if (name === undefined) return ["--help"]
  const command = commands.find(({ descriptor }) => HashSet.has(Descriptor.getNames(descriptor), name))
  if (command === undefined) return args

  const known = new Map(flagsOf(Descriptor.getUsage(command.descriptor)))
  const flags = new Map<string, Array<string>>()
  const paths: Array<string> = []
  const queue = rest.values()
  for (const arg of queue) {
    if (BUILT_IN.includes(arg)) return [name, arg]
    if (arg === "--") paths.push(...queue)
    else if (arg === "-" || !arg.startsWith("-")) paths.push(arg)
    else {
      const [flag = arg, attached] = arg.split(/=(.*)/s)
      const takesValue = known.get(flag)
      if (takesValue === undefined) {
        throw usageFailure(`There is no option ${flag}; ${name} takes ${[...known.keys()].join(", ")}.`)
      }
      if (flags.has(flag)) throw usageFailure(`${flag} is given twice.`)
      const value = attached ?? (takesValue ? queue.next().value : undefined)
      if (takesValue && (!value || known.has(value))) throw usageFailure(`${flag} needs a value.`)
      if (!takesValue && value !== undefined) throw usageFailure(`${flag} takes no value.`)
      flags.set(flag, value === undefined ? [flag] : [flag, value])
    }
  }
  return [name, ...[...flags.values()].flat(), "--", ...paths]
}
