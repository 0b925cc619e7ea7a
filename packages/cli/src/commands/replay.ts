import { usageFailure } from "../failure.ts"
import { parseFilters } from "../filters.ts"
import { STDIN } from "../input.ts"
import { openDestination } from "../replay/destination.ts"
import { report } from "../replay/report.ts"
import { adaptersFor, pathsOf } from "../replay/sources.ts"
import { atMostOne, formatOf, notStdout, onlyWith } from "../usage/checks.ts"
import type { FlagsOf } from "../usage/commands.ts"

function checkUsage(flags: FlagsOf<"replay">): void {
  atMostOne(flags, ["json", "events", "explain", "transcript"])
  const ofOneChild = (["explain", "transcript"] as const).find((key) => flags[key])
  const ofRecordings = ofOneChild ?? (flags.html === undefined ? undefined : "html")
  if (ofRecordings && flags.db) throw usageFailure(`--${ofRecordings} reads recordings alone: leave out --db.`)
  if (ofOneChild && flags.status) throw usageFailure(`--${ofOneChild} is about one child: leave out --status.`)
  notStdout(flags, "html")
  onlyWith(flags, "html", ["overwrite"])
  atMostOne(flags, ["follow", ofRecordings ?? "status"])
}

export async function run(flags: FlagsOf<"replay">, operands: ReadonlyArray<string>): Promise<void> {
  checkUsage(flags)
  if (operands.length === 0 && !flags.last && process.stdin.isTTY) {
    throw usageFailure("Name a recording to replay, or pipe one in. --last opens your latest session.")
  }
  const options = { ...flags, adapters: await adaptersFor(flags), filters: parseFilters(flags) }
  const [first = STDIN, ...others] = await pathsOf(operands, options)
  const paths = [first, ...others]
  const destination = await openDestination(paths, options)
  try {
    if (!flags.follow) return await report(destination, paths, options)
    const { follow } = await import("../replay/follow.ts")
    await follow(destination.rollcall, first, options, formatOf(flags))
  } finally {
    await destination.close()
  }
}
