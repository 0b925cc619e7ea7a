import { getSystemErrorMap } from "node:util"

export const EXIT = { ok: 0, failed: 1, usage: 2, interrupted: 130 } as const

/** Ends the command with one sentence on stderr. */
export class CommandFailure extends Error {
  readonly exitCode: number

  constructor(message: string, exitCode: number = EXIT.failed) {
    super(message)
    this.exitCode = exitCode
  }
}

/** Ends the command as failed, when stderr has the reasons already. */
export class AlreadyReported extends Error {}

/** Ends the command after a signal, once it has said what was stopped. */
export class Stopped extends Error {}

export const usageFailure = (message: string) => new CommandFailure(message, EXIT.usage)

/** For a system error, only its cause: "no such file or directory". */
export function plainMessageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error)
  const known = "errno" in error && typeof error.errno === "number" && getSystemErrorMap().get(error.errno)
  return known ? known[1] : error.message
}

export const hasCode = (error: unknown, code: string) =>
  error instanceof Error && "code" in error && error.code === code

/** "a, b or c" */
export const anyOf = (words: Iterable<string>): string =>
  new Intl.ListFormat("en-GB", { type: "disjunction" }).format(words)
