import type { Connection, ConnectionClosed, Rollcall } from "@agent-rollcall/core"
import { lineTooLong } from "@agent-rollcall/core/internal"
import { Intake } from "./intake.ts"
import { exitError, type ProcessOptions, spawnLines } from "./process.ts"

/** A running provider that speaks in lines. */
export interface ProviderProcess {
  readonly pid: number
  /** Writes one line. After the exit it does nothing. */
  readonly write: (line: string) => void
  /** Resolves after the last line has been given, with how the process ended. It never rejects. */
  readonly closed: Promise<ConnectionClosed>
  /** Closes stdin, then sends SIGTERM, then SIGKILL, until the process is gone. */
  readonly close: () => Promise<void>
}

/** What to run, and who reads it. */
export interface StartProcessOptions extends ProcessOptions {
  /** Its name in messages, and the default `bin`. */
  readonly provider: string
  /** Gets each line of stdout that is not blank, and its number. */
  readonly onLine: (text: string, line: number) => void
  /** The lines pass through it. Give the one whose clock keeps the deadlines of your requests. */
  readonly intake?: Intake | undefined
}

/**
 * Runs a provider in a process group of its own. Reading waits while a store is full, and a line past the limit is a
 * diagnostic of `connection`, which the caller ends. Rejects with `ProviderUnavailable`.
 */
export async function startProcess(
  rollcall: Rollcall,
  connection: Connection,
  { provider, onLine, intake = new Intake(rollcall.clock, connection), ...options }: StartProcessOptions,
): Promise<ProviderProcess> {
  const { lineBytes } = rollcall.limits
  const { pid, write, exited, close, brokenPipe } = await spawnLines(provider, options, lineBytes, {
    onLine: (text, line) => intake.add(() => onLine(text, line)),
    onTooLong: (line) => intake.add(() => connection.warn("line_too_long", lineTooLong(lineBytes), line)),
    pace: () => intake.drained(),
  })
  const closed = exited.then(async (exit) => {
    await intake.drained()
    return exitError(provider, exit, brokenPipe())
  })
  return {
    pid,
    write,
    closed,
    async close() {
      await close()
      intake.flush()
      await closed
    },
  }
}
