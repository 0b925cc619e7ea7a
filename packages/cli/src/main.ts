#!/usr/bin/env node
import * as CliConfig from "@effect/cli/CliConfig"
import * as Command from "@effect/cli/Command"
import * as ValidationError from "@effect/cli/ValidationError"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as NodeTerminal from "@effect/platform-node/NodeTerminal"
import * as Cause from "effect/Cause"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import manifest from "../../../package.json" with { type: "json" }
import { arrangeArguments } from "./arguments.ts"
import { mcpCommand } from "./commands/mcp.ts"
import { recordCommand } from "./commands/record.ts"
import { recoverCommand } from "./commands/recover.ts"
import { replayCommand } from "./commands/replay.ts"
import { runCommand } from "./commands/run.ts"
import { serveCommand } from "./commands/serve.ts"
import { sessionsCommand } from "./commands/sessions.ts"
import { showCommand } from "./commands/show.ts"
import { AlreadyReported, CommandFailure, EXIT, messageOf, Stopped } from "./failure.ts"
import { withPlainHelp } from "./help.ts"
import { OutputClosed, warn } from "./terminal/output.ts"

const commands = [
  runCommand,
  replayCommand,
  serveCommand,
  sessionsCommand,
  recordCommand,
  showCommand,
  recoverCommand,
  mcpCommand,
] as const

const run = Command.make("rollcall").pipe(
  Command.withDescription(manifest.description),
  Command.withSubcommands(commands),
  Command.run({ name: "Rollcall", version: manifest.version, executable: "rollcall" }),
)

/** Says what went wrong in one line, never with a stack, and gives the exit code. */
function conclude(cause: Cause.Cause<unknown>): number {
  if (Cause.isInterruptedOnly(cause)) return EXIT.interrupted
  const error = Cause.squash(cause)
  if (error instanceof Stopped) return EXIT.interrupted
  if (error instanceof OutputClosed) return EXIT.ok
  if (error instanceof AlreadyReported) return EXIT.failed
  if (ValidationError.isValidationError(error)) return EXIT.usage // The parser has printed it.
  warn(`rollcall: ${messageOf(error)}`)
  return error instanceof CommandFailure ? error.exitCode : EXIT.failed
}

const Environment = Layer.mergeAll(
  NodeFileSystem.layer,
  NodePath.layer,
  NodeTerminal.layer,
  CliConfig.layer({ isCaseSensitive: true, showBuiltIns: false }),
)

const program = Console.consoleWith((console) =>
  Effect.suspend(() => run([...process.argv.slice(0, 2), ...arrangeArguments(process.argv.slice(2), commands)])).pipe(
    Console.withConsole(withPlainHelp(console)),
  ),
)

NodeRuntime.runMain(Effect.provide(program, Environment), {
  disableErrorReporting: true,
  disablePrettyLogger: true,
  teardown: (exit, onExit) => onExit(Exit.isSuccess(exit) ? EXIT.ok : conclude(exit.cause)),
})
