// A provider as a child process that speaks on its stdio. It gets a process group of its own, so that the terminal's
// Ctrl-C reaches the app and not the provider, and so that a binary under a wrapper dies with the wrapper. Such a group
// would outlive its app, and work on where nobody sees it, so it is ended with the host.

import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, statSync } from "node:fs"
import type { Socket } from "node:net"
import { setImmediate as nextPoll, setTimeout as sleep } from "node:timers/promises"
import { messageOf, secretMasker } from "@agent-rollcall/core/adapter"
import {
  type Connection,
  ConnectionClosed,
  type Environment,
  type ProcessExit,
  ProviderUnavailable,
  type Rollcall,
} from "@agent-rollcall/core"
import { commandOf } from "../process/command.ts"
import { endLeftovers, endTree, endTreeNow } from "../process/windows-tree.ts"
import { framerOf, type Framing, type MessageHandlers } from "./framing.ts"
import { Intake } from "./intake.ts"

const IS_WINDOWS = process.platform === "win32"
const STDERR_TAIL = 4096
/** How long output may trail the exit, and how long each way of asking the process to go is given. */
const DRAIN_MS = 250
const PATIENCE_MS = 1500

/** How a provider's binary is run. */
export interface ProcessOptions {
  /** The binary's name or path. */
  readonly bin?: string | undefined
  /** What the app's users call `bin`, such as a flag, for the error that says that it was not found. */
  readonly binSetting?: string | undefined
  /** Added to the arguments that Rollcall needs. */
  readonly args?: ReadonlyArray<string> | undefined
  readonly cwd?: string | undefined
  /** The whole environment. The default is this process's own. */
  readonly env?: Environment | undefined
}

/** A running provider. */
export interface ProviderProcess {
  readonly pid: number
  /** Writes one message, framed. After the exit it does nothing. */
  readonly write: (line: string) => void
  /** Resolves after the last message has been given, with how the process ended. It never rejects. */
  readonly closed: Promise<ConnectionClosed>
  /** Closes stdin, then sends SIGTERM, then SIGKILL, until the process is gone. */
  readonly close: () => Promise<void>
}

/** What to run, and who reads it. */
export interface StartProcessOptions extends ProcessOptions {
  /** Its name in messages, and the default `bin`. */
  readonly provider: string
  /** How messages are told apart, both ways. The default is `lines`. */
  readonly framing?: Framing | undefined
  /** Gets each message on stdout that is not blank, and its number. */
  readonly onLine: (text: string, line: number) => void
  /** The messages pass through it. Give the one whose clock keeps the deadlines of your requests. */
  readonly intake?: Intake | undefined
}

interface PipedProcess extends Pick<ProviderProcess, "pid" | "write"> {
  /** Resolves after the last message has been given. It never rejects. */
  readonly exited: Promise<ProcessExit>
  /** Closes stdin, then sends SIGTERM, then SIGKILL, until the process is gone. */
  readonly close: () => Promise<ProcessExit>
  /** The pipe that the process closed while it lived on, for which it was ended. */
  readonly brokenPipe: () => Pipe | undefined
}

type Pipe = "stdin" | "stdout"

const farewells = new Set<() => void>()
const sayFarewells = (): void => farewells.forEach((farewell) => farewell())

/**
 * An app that dies by a signal runs no more code, but its pipes close. A shell waits for that, since a second Node
 * would take 40 MB, and `process.execPath` may be the app itself. Gives the function that dismisses it.
 */
function postWatchdog(pid: number): () => void {
  const script = 'read _; kill -s TERM -- "-$1"'
  const shell = spawn("/bin/sh", ["-c", script, "rollcall-watchdog", String(pid)], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  })
  // With no shell, only an orderly exit is covered.
  shell.on("error", () => {}).unref()
  ;(shell.stdin as Socket | undefined)?.on("error", () => {}).unref()
  return () => void shell.kill("SIGKILL")
}

/** Ends the process group `pid` when this process ends, however it ends. Gives the function that calls this off. */
function endWithHost(pid: number, terminate: () => void): () => void {
  // Windows ends an app's children with it.
  const dismiss = IS_WINDOWS ? undefined : postWatchdog(pid)
  const farewell = (): void => {
    terminate()
    dismiss?.()
  }
  if (farewells.size === 0) process.on("exit", sayFarewells)
  farewells.add(farewell)
  return () => {
    dismiss?.()
    farewells.delete(farewell)
    if (farewells.size === 0) process.off("exit", sayFarewells)
  }
}

function signalGroup(child: ChildProcess, pid: number, signal: NodeJS.Signals): void {
  try {
    if (IS_WINDOWS) endTree(child, pid)
    else process.kill(-pid, signal)
  } catch {
    // Nothing is left of the group.
  }
}

function tailOf(stderr: string, env: Environment): string {
  // A text that was cut may begin with the end of a secret, which nothing would recognise.
  const whole = stderr.length < 2 * STDERR_TAIL ? stderr : stderr.replace(/^\S{0,2048}/, "")
  return secretMasker(env)(whole).slice(-STDERR_TAIL).trim()
}

function whyNotStarted(provider: string, options: ProcessOptions, error: unknown): ProviderUnavailable {
  const { bin = provider, binSetting = "`bin`", cwd } = options
  const code = error instanceof Error && "code" in error ? error.code : undefined
  const reason =
    cwd !== undefined && !(existsSync(cwd) && statSync(cwd).isDirectory())
      ? `the folder ${cwd} does not exist.`
      : code === "ENOENT"
        ? `${bin} was not found. Install it, or give its path as ${binSetting}.`
        : code === "EACCES"
          ? `${bin} is not an executable file.`
          : messageOf(error)
  return new ProviderUnavailable(`Could not start ${provider}: ${reason}`, { cause: error })
}

export async function spawnPiped(
  provider: string,
  options: ProcessOptions & Pick<StartProcessOptions, "framing">,
  lineBytes: number,
  handlers: MessageHandlers & {
    /** No more is read until what it returns has resolved. See `Connection.room`. */
    readonly pace?: () => Promise<void> | undefined
  },
): Promise<PipedProcess> {
  const { wrap, split } = framerOf(options.framing)
  const { bin = provider, args = [], cwd, env = process.env } = options
  const started = (async () => {
    const command = commandOf(bin, args, env, cwd)
    const child = spawn(command.program, command.args, { ...command.options, cwd, detached: !IS_WINDOWS })
    const from = Date.now()
    await once(child, "spawn")
    return { child, from }
  })()
  const { child, from } = await started.catch((error) => Promise.reject(whyNotStarted(provider, options, error)))
  const { pid } = child
  if (pid === undefined) throw whyNotStarted(provider, options, "it has no process id.")

  const messages = split(lineBytes, handlers, (text) => secretMasker(env)(text))
  let stderr = ""
  child.stdout.on("data", (chunk: Buffer) => {
    messages.write(chunk)
    // What a process left in the pipe at its exit is read at once.
    const room = child.exitCode === null && child.signalCode === null ? handlers.pace?.() : undefined
    if (room === undefined) return
    child.stdout.pause()
    void room.then(() => child.stdout.resume())
  })
  // Twice the tail is kept, so that a secret that straddles its start is still masked.
  child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr = (stderr + text).slice(-2 * STDERR_TAIL)))
  // A broken pipe leads to an exit, which is reported once, below.
  for (const emitter of [child, child.stdin, child.stdout, child.stderr]) emitter.on("error", () => {})

  const killGroup = (): void => signalGroup(child, pid, "SIGKILL")
  const forgetHost = endWithHost(pid, () => (IS_WINDOWS ? endTreeNow(child, pid) : signalGroup(child, pid, "SIGTERM")))
  let leftoversEnded: Promise<void> | undefined
  if (IS_WINDOWS) child.once("exit", () => (leftoversEnded = endLeftovers({ pid, from, to: Date.now() })))
  const drained = new Promise((resolve) => child.once("close", resolve))
  let wasClosed = false
  const exited = new Promise<Pick<ProcessExit, "code" | "signal">>((resolve) =>
    child.once("exit", (code, signal) => resolve({ code, signal })),
  ).then(async (status) => {
    killGroup()
    child.stdout.resume()
    forgetHost()
    // A process that left the group may hold the pipes open for ever.
    await Promise.race([drained, sleep(DRAIN_MS, null, { ref: false })])
    // In a busy host, the timer may have come before the pipes were read.
    await nextPoll()
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy()
    messages.end()
    return { ...status, wasClosed, stderr: tailOf(stderr, env) }
  })

  const hasExited = (): boolean => child.exitCode !== null || child.signalCode !== null
  const end = async (): Promise<ProcessExit> => {
    for (const ask of [() => child.stdin.end(), () => signalGroup(child, pid, "SIGTERM")]) {
      if (hasExited()) return exited
      ask()
      const exit = await Promise.race([exited, sleep(PATIENCE_MS, null, { ref: false })])
      if (exit !== null) return exit
    }
    killGroup()
    return exited
  }

  let brokenPipe: Pipe | undefined
  // A process that cannot be heard, or cannot be told to stop, must not work on.
  const onBroken = async (pipe: Pipe): Promise<void> => {
    // The pipes of a process that exits close a moment before that is known.
    await sleep(DRAIN_MS, null, { ref: false })
    await nextPoll()
    if (hasExited() || wasClosed || brokenPipe !== undefined) return
    brokenPipe = pipe
    await end()
  }
  child.stdout.once("close", () => void onBroken("stdout"))
  child.stdin.once("error", () => void onBroken("stdin"))

  const close = (): Promise<ProcessExit> => {
    wasClosed ||= !hasExited() && brokenPipe === undefined
    return end().finally(() => leftoversEnded)
  }

  return {
    pid,
    exited,
    close,
    brokenPipe: () => brokenPipe,
    write: (text) => void (child.stdin.writable && child.stdin.write(wrap(text))),
  }
}

export function exitError(provider: string, exit: ProcessExit, brokenPipe?: Pipe): ConnectionClosed {
  if (exit.wasClosed) return new ConnectionClosed(`The connection to ${provider} was closed by the app.`, exit)
  const how = exit.signal === null ? `exited with code ${exit.code}` : `was killed by ${exit.signal}`
  const why = brokenPipe === undefined ? "" : `closed its ${brokenPipe} while it ran, so it was told to go, and `
  return new ConnectionClosed(
    `${provider} ${why}${how}.${exit.stderr === "" ? "" : ` Its stderr ends:\n${exit.stderr}`}`,
    exit,
  )
}

/**
 * Runs a provider in a process group of its own. Reading waits while a store is full, and a message past the limit
 * is a diagnostic of `connection`, which the caller ends. Rejects with `ProviderUnavailable`.
 */
export async function startProcess(
  rollcall: Rollcall,
  connection: Connection,
  { provider, onLine, intake = new Intake(rollcall.clock, connection), ...options }: StartProcessOptions,
): Promise<ProviderProcess> {
  const { lineBytes } = rollcall.limits
  const { pid, write, exited, close, brokenPipe } = await spawnPiped(provider, options, lineBytes, {
    onMessage: (text, number) => intake.add(() => onLine(text, number)),
    onProblem: (code, message, number) => intake.add(() => connection.warn(code, message, number)),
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
