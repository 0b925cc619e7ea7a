import type { Rollcall } from "@agent-rollcall/core"
import { type PathProblem, replayPath } from "@agent-rollcall/node"
import { CommandFailure, plainMessageOf, Stopped } from "../failure.ts"
import type { Order } from "../listing.ts"
import { watchSignals } from "../signals.ts"
import { printDiagnostics, warn } from "../terminal/output.ts"
import type { Format } from "../usage/arguments.ts"
import { openDisplay } from "../views/display.ts"
import { type InputOptions, problemText } from "./input.ts"

/** Reads the sessions at `path` as they grow, until `signal` aborts. */
export async function followPath(
  rollcall: Rollcall,
  path: string,
  { filters, adapters, provider, keepOpen }: InputOptions,
  note: (message: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const stopDiagnostics = printDiagnostics(rollcall, path, note)
  const onProblem = (problem: PathProblem) => note(problemText(problem))
  try {
    await replayPath(rollcall, path, {
      ...filters,
      adapters,
      provider,
      keepOpen,
      follow: true,
      signal,
      onProblem,
    })
  } catch (error) {
    throw new CommandFailure(`${path}: ${plainMessageOf(error)}`)
  } finally {
    stopDiagnostics()
  }
}

/** Shows the sessions at `path` as they grow, until a signal comes or stdout closes. */
export async function followOnScreen(
  rollcall: Rollcall,
  path: string,
  reading: InputOptions,
  format: Format,
  order: Order | undefined,
): Promise<void> {
  const display = openDisplay(rollcall, format, "Following. Ctrl-C leaves; the agents go on.", order)
  const note = (message: string) => display.aside(() => warn(message))
  const signals = watchSignals()
  const leave = new AbortController()
  const following = followPath(rollcall, path, reading, note, leave.signal)
  try {
    await Promise.race([following, signals.first, display.failed]).finally(() => {
      leave.abort()
      return following
    })
    await display.finish([])
  } finally {
    display.close()
    signals.close()
  }
  throw new Stopped()
}
