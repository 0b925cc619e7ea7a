// Runs the command that the arguments name, and ends the process with its exit code.

import { AlreadyReported, CommandFailure, EXIT, plainMessageOf, Stopped } from "./failure.ts"
import { exitOnUnwatchedSignals } from "./signals.ts"
import { OutputClosed, print, warn } from "./terminal/output.ts"
import { type Invocation, parseArguments } from "./usage/arguments.ts"
import type { CommandName, FlagsOf } from "./usage/commands.ts"
import { commandHelp, overview, version } from "./usage/help.ts"

type Load<Name extends CommandName> = () => Promise<{
  readonly run: (flags: FlagsOf<Name>, operands: ReadonlyArray<string>, literalCount: number) => Promise<void>
}>

const LOAD: { readonly [Name in CommandName]: Load<Name> } = {
  run: () => import("./commands/run.ts"),
  replay: () => import("./commands/replay.ts"),
  serve: () => import("./commands/serve.ts"),
  sessions: () => import("./commands/sessions.ts"),
  record: () => import("./commands/record.ts"),
  show: () => import("./commands/show.ts"),
  recover: () => import("./commands/recover.ts"),
  mcp: () => import("./commands/mcp.ts"),
}

async function answer(request: Invocation): Promise<void> {
  if (request.kind === "version") return print([version])
  if (request.kind === "help") return print(request.name ? commandHelp(request.name) : overview())
  const { run } = await LOAD[request.name]()
  await run(request.flags, request.operands, request.literalCount)
}

/** Says what went wrong in one line, never with a stack, and gives the exit code. */
function conclude(error: unknown): number {
  if (error instanceof Stopped) return EXIT.interrupted
  if (error instanceof OutputClosed) return EXIT.ok
  if (error instanceof AlreadyReported) return EXIT.failed
  warn(`rollcall: ${plainMessageOf(error)}`)
  return error instanceof CommandFailure ? error.exitCode : EXIT.failed
}

async function main(): Promise<void> {
  const wasSignalled = exitOnUnwatchedSignals()
  // The library's timers keep no process alive, and a command may be waiting for one of them alone.
  const keepAlive = setInterval(() => {}, 2 ** 30)
  try {
    await answer(parseArguments(process.argv.slice(2)))
    if (wasSignalled()) throw new Stopped()
  } catch (error) {
    const code = conclude(error)
    if (code !== EXIT.ok || wasSignalled()) process.exit(code)
  }
  clearInterval(keepAlive)
}

void main()
