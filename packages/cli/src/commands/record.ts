// Stands in for a provider's process, and records what passes. Its bytes, its signals and its exit are the provider's.

import { type Adapter, defaultLimits, type Traffic } from "@agent-rollcall/core"
import { commandOf, parseObject, recognises, splitEitherWay } from "@agent-rollcall/node/internal"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { constants } from "node:os"
import type { Readable, Writable } from "node:stream"
import { CommandFailure, hasCode, plainMessageOf, usageFailure } from "../failure.ts"
import { builtInAdapters } from "../providers.ts"
import { openRecorder, type RecordingFlags } from "../recorder.ts"
import { warn } from "../terminal/output.ts"
import { notStdout } from "../usage/arguments.ts"
import { COMMANDS, type FlagsOf } from "../usage/commands.ts"

/** Blanking tells structure from prose by the field names of the known wires. */
function watchBlankedWire(adapters: ReadonlyArray<Adapter>): {
  readonly see: (line: string) => void
  readonly end: () => void
} {
  let isKnown = false
  return {
    see(line) {
      const frame = isKnown ? undefined : parseObject(line)
      if (frame) isKnown = adapters.some((adapter) => recognises(adapter, frame))
    },
    end() {
      if (isKnown) return
      warn(
        "rollcall: No built-in adapter knows this wire, so --blank-prose may have blanked its ids and kinds. " +
          "If the recording does not replay, record again without it.",
      )
    },
  }
}

const IS_WINDOWS = process.platform === "win32"
const SIGNALS: ReadonlyArray<NodeJS.Signals> = IS_WINDOWS
  ? ["SIGINT", "SIGBREAK", "SIGHUP"]
  : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"]
const DRAIN_MS = 250
/** As a shell's. */
const CANNOT_RUN = 126
const NOT_FOUND = 127

/** Returns a function that records what is left of a last message. */
function pass(from: Readable, to: Writable, onMessage: (text: string) => void): () => void {
  const { lineBytes } = defaultLimits
  const messages = splitEitherWay(lineBytes, {
    onMessage,
    // The reason may quote a piece of a secret, which nothing would recognise.
    onProblem: (code) =>
      onMessage(
        code === "line_too_long"
          ? `A line of more than ${lineBytes} bytes was left out.`
          : "A message that was torn, or had no Content-Length header, was left out.",
      ),
  })
  from.on("data", messages.write).on("end", messages.end)
  from.on("error", () => to.end())
  // The writer learns that its reader has gone, as it would with nothing between them.
  to.on("error", () => from.destroy())
  from.pipe(to)
  return messages.end
}

/** A process that the provider left behind may hold its stdout open for ever. A slow reader is waited for. */
function drained(output: Readable): Promise<void> {
  return new Promise((resolve) => {
    if (output.destroyed) return resolve()
    let wasHeldUp = false
    output.on("close", resolve).on("resume", () => (wasHeldUp = true))
    setInterval(() => {
      if (!wasHeldUp && !output.isPaused()) setImmediate(resolve)
      wasHeldUp = false
    }, DRAIN_MS)
  })
}

function exitAs(code: number | null, signal: NodeJS.Signals | null): never {
  if (signal === null) process.exit(code)
  process.removeAllListeners(signal)
  // With no listener, this one would start Node's debugger.
  if (signal !== "SIGUSR1") process.kill(process.pid, signal)
  process.exit(128 + constants.signals[signal])
}

function notStarted(bin: string, error: unknown): CommandFailure {
  const code = hasCode(error, "ENOENT") ? NOT_FOUND : CANNOT_RUN
  return new CommandFailure(`Could not start ${bin}: ${plainMessageOf(error).replace(/\.$/, "")}.`, code)
}

function start(bin: string, given: Array<string>) {
  try {
    const { program, args, options } = commandOf(bin, given, process.env)
    return spawn(program, args, { ...options, stdio: ["pipe", "pipe", "inherit"] })
  } catch (error) {
    throw notStarted(bin, error)
  }
}

async function relay(bin: string, args: Array<string>, path: string, flags: RecordingFlags): Promise<never> {
  const adapters = await builtInAdapters()
  const child = start(bin, args)
  let wasClosed = false
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      wasClosed = true
      // A Windows console tells the provider itself, and `kill` would end it with no time to stop its work.
      if (!IS_WINDOWS) child.kill(signal)
    })
  }
  await once(child, "spawn").catch((error) => Promise.reject(notStarted(bin, error)))

  const recorder = openRecorder(path, flags, warn)
  const tell: (traffic: Traffic) => void = recorder.open({ phrases: adapters.flatMap(({ phrases = [] }) => phrases) })
  const wire = flags.blankProse ? watchBlankedWire(adapters) : undefined
  process.stdin.on("end", () => (wasClosed = true))
  const flushes = [
    pass(process.stdin, child.stdin, (frame) => tell({ kind: "outbound", frame })),
    pass(child.stdout, process.stdout, (frame) => {
      wire?.see(frame)
      tell({ kind: "inbound", frame })
    }),
  ]

  const [code, signal] = await once(child, "exit")
  const exit = { code, signal, wasClosed }
  await drained(child.stdout)
  for (const flush of flushes) flush()
  const detail = signal === null ? `The provider exited with code ${code}.` : `The provider was killed by ${signal}.`
  tell({ kind: "end", cause: "process_exited", detail, exit })
  recorder.close()
  if (!recorder.error) wire?.end()
  await new Promise((resolve) => process.stdout.write("", resolve))
  return exitAs(code, signal)
}

const USAGE = `rollcall record ${COMMANDS.record.usage}`

export async function run(flags: FlagsOf<"record">, [bin, ...args]: ReadonlyArray<string>): Promise<void> {
  if (flags.output === undefined) throw usageFailure(`Name the file to write: ${USAGE}`)
  notStdout(flags, "output")
  if (!bin) throw usageFailure(`Give the provider's command: ${USAGE}`)
  await relay(bin, args, flags.output, flags)
}
