import { replayPath, type Rollcall } from "@agent-rollcall/core"
import { printDiagnostics } from "../diagnostics.ts"
import { CommandFailure, messageOf, Stopped } from "../failure.ts"
import { type Format, openDisplay } from "../run/display.ts"
import { watchSignals } from "../run/signals.ts"
import { warn } from "../terminal/output.ts"
import { problemText, type Reading } from "./input.ts"

/** Shows the sessions at `path` as they grow, until a signal comes or stdout closes. */
export async function follow(rollcall: Rollcall, path: string, reading: Reading, format: Format): Promise<void> {
  const { filters, adapters, provider, keepOpen } = reading
  const display = openDisplay(rollcall, format, "Following. Ctrl-C leaves; the agents go on.")
  const note = (message: string) => display.aside(() => warn(message))
  const stopDiagnostics = printDiagnostics(rollcall, path, note)
  const signals = watchSignals()
  const leave = new AbortController()
  const following = replayPath(rollcall, path, {
    ...filters,
    adapters,
    provider,
    keepOpen,
    follow: true,
    signal: leave.signal,
    onProblem: (problem) => note(problemText(problem)),
  }).catch((error: unknown) => {
    throw new CommandFailure(`${path}: ${messageOf(error)}`)
  })
  try {
    await Promise.race([following, signals.first, display.failed]).finally(() => {
      leave.abort()
      return following
    })
    await display.finish([])
  } finally {
    display.close()
    signals.close()
    stopDiagnostics()
  }
  throw new Stopped()
}
