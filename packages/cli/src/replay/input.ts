// Reads the inputs of `replay` and `serve` into a Rollcall: files, folders and stdin.

import type { Adapter, Rollcall } from "@agent-rollcall/core"
import { type PathProblem, replayPath, UnreadableInput } from "@agent-rollcall/node"
import { chunksOf, isSavedPath, replayFile } from "@agent-rollcall/node/internal"
import { existsSync, statSync } from "node:fs"
import { open } from "node:fs/promises"
import { AlreadyReported, CommandFailure, plainMessageOf } from "../failure.ts"
import type { Filters } from "../filters.ts"
import type { Listing } from "../listing.ts"
import { print, printDiagnostics, warn } from "../terminal/output.ts"
import { progressBar } from "../terminal/redraw.ts"
import type { OutputView } from "../views/view.ts"

export const STDIN = "-"

const PIPE_BYTES = 64 * 1024

export const labelOf = (path: string) => (path === STDIN ? "stdin" : path)

/** Not a stream, whose read ahead would keep the process alive until the writer wrote again. */
async function* readPipe(path: string): AsyncGenerator<Uint8Array> {
  const file = await open(path)
  try {
    const buffer = Buffer.allocUnsafe(PIPE_BYTES)
    for (;;) {
      const { bytesRead } = await file.read(buffer, 0, PIPE_BYTES, null)
      if (bytesRead === 0) return
      yield buffer.subarray(0, bytesRead)
    }
  } finally {
    await file.close()
  }
}

/** A path that could not be read. The command goes on with the others. */
class InputFailure extends CommandFailure {}

/** The bytes of a file or of stdin. A chunk is good only until the next is asked for. */
async function* readInput(path: string): AsyncGenerator<Uint8Array> {
  try {
    yield* path === STDIN ? process.stdin : statSync(path).isFile() ? chunksOf(path) : readPipe(path)
  } catch (error) {
    throw new InputFailure(`The input cannot be read: ${plainMessageOf(error)}.`)
  }
}

/** What recordings are replayed into. */
export interface Destination {
  readonly rollcall: Rollcall
  /** The store, if they go into one. */
  readonly db?: string
  /** The trees of the recordings taken so far. */
  readonly listing: () => Promise<Listing>
  readonly close: () => Promise<void>
}

export interface InputOptions {
  readonly adapters: ReadonlyArray<Adapter>
  readonly provider: string | undefined
  readonly keepOpen: boolean
  readonly filters: Filters
}

/** `partly` is a folder in which some file could not be read. Stderr has the reasons. */
type Outcome = "read" | "partly" | "unread"

export const problemText = ({ path, message }: PathProblem) => `${path}: ${message}`

async function replayInput(
  { rollcall }: Destination,
  path: string,
  reading: InputOptions,
  view?: OutputView,
): Promise<Outcome> {
  const { adapters, provider, keepOpen, filters } = reading
  const label = labelOf(path)
  const bar = progressBar(process.stderr)
  let outcome: Outcome = "read"
  let file = label

  function note(message: string): void {
    bar.clear()
    warn(message)
  }

  /** The next piece is read only when what the last one gave is committed, and stdout has taken it. */
  async function keepPace(): Promise<void> {
    if (view?.drain === undefined) return
    await rollcall.flush()
    if (process.stdout.isTTY) bar.clear()
    await print(view.drain())
  }

  async function* paced(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    let bytes = 0
    let totalBytes: number | undefined
    for await (const chunk of chunks) {
      bytes += chunk.length
      totalBytes ??= path === STDIN ? 0 : (statSync(path, { throwIfNoEntry: false })?.size ?? 0)
      yield chunk
      await keepPace()
      if (bytes <= totalBytes) bar.update({ bytes, totalBytes })
    }
  }

  const readSaved = () =>
    replayPath(rollcall, path, {
      ...filters,
      adapters,
      provider,
      keepOpen,
      onFile(next) {
        file = next
        view?.onInput?.(next)
      },
      onProgress: (progress) => keepPace().then(() => bar.update(progress)),
      onProblem(problem) {
        outcome = "partly"
        note(problemText(problem))
      },
    })

  async function readStream(): Promise<void> {
    const isFile = path !== STDIN && existsSync(path) && statSync(path).isFile()
    await replayFile(rollcall, paced(readInput(path)), { adapters, provider, keepOpen }, isFile ? path : undefined)
  }

  async function diagnosed(read: () => Promise<unknown>): Promise<void> {
    const stopDiagnostics = printDiagnostics(rollcall, label, note, () => file)
    try {
      await read()
    } finally {
      bar.clear()
      await rollcall.flush().finally(stopDiagnostics)
    }
  }

  view?.onInput?.(label)
  try {
    await diagnosed(path !== STDIN && (await isSavedPath(path, reading)) ? readSaved : readStream)
    return outcome
  } catch (error) {
    if (!(error instanceof UnreadableInput || error instanceof InputFailure)) throw error
    const lacksAdapter = error instanceof UnreadableInput && error.reason === "unknown_provider"
    warn(`${label}: ${error.message}${lacksAdapter ? " Load another with --adapter FILE." : ""}`)
    return "unread"
  }
}

/** One input that cannot be read does not stop the others. If there is nothing at all to show, the command ends. */
export async function replayInputs(
  into: Destination,
  paths: ReadonlyArray<string>,
  reading: InputOptions,
  view?: OutputView,
): Promise<{ readonly isWhole: boolean }> {
  const outcomes: Array<Outcome> = []
  for (const path of paths) outcomes.push(await replayInput(into, path, reading, view))
  if (outcomes.every((outcome) => outcome === "unread") && into.rollcall.list().length === 0)
    throw new AlreadyReported()
  return { isWhole: outcomes.every((outcome) => outcome === "read") }
}
