import type { FeedSource } from "@agent-rollcall/feed"
import type { StoreReader } from "@agent-rollcall/store-sql"
import { usageFailure } from "../failure.ts"
import { servePage } from "../page.ts"
import { followPath } from "../replay/follow.ts"
import { type Destination, type InputOptions, replayInputs, STDIN } from "../replay/input.ts"
import { adaptersFor, openDestination, pathsOf } from "../replay/sources.ts"
import { forPage, homesOf, type Settings, settingsOf } from "../settings.ts"
import { watchSignals } from "../signals.ts"
import { openStore, withReader } from "../store.ts"
import { print, warn } from "../terminal/output.ts"
import { parsePort } from "../usage/arguments.ts"
import type { FlagsOf } from "../usage/commands.ts"

interface Serving extends InputOptions {
  readonly paths: ReadonlyArray<string>
  readonly follow: boolean
  readonly db: string | undefined
  readonly port: number
}

async function readAll(into: Destination, options: Serving, signal: AbortSignal): Promise<void> {
  const [first = STDIN] = options.paths
  if (options.follow) return followPath(into.rollcall, first, options, warn, signal)
  await replayInputs(into, options.paths, options)
}

/** A store is only read until someone asks for a Stop, which takes a host that can write to the others. */
async function stopThrough(db: string, id: string) {
  const host = await openStore(db)
  return host.stop(id).finally(host.close)
}

/** Serves until a signal comes. The URL of an input that has an end is printed once the page is whole. */
async function serve(options: Serving, settings: Settings): Promise<void> {
  const { paths, port } = options
  const isEndless = options.follow || paths.includes(STDIN)
  const transcriptSources = options.db === undefined ? [] : homesOf(options.adapters)
  const into =
    paths.length === 0 ? undefined : await openDestination(paths, options, { ...settings, transcriptSources })
  const { db } = into ?? options
  const signals = watchSignals()
  const leave = new AbortController()
  let reading: Promise<void> | undefined
  const read = () => Promise.race([signals.stopped, (reading ??= into && readAll(into, options, leave.signal))])

  async function show(source: FeedSource): Promise<void> {
    const page = await servePage(source, port, { canStop: db !== undefined })
    try {
      if (!isEndless) await read()
      await print([page.url])
      await read()
      await signals.stopped
    } finally {
      await page.close()
    }
  }

  try {
    if (db !== undefined) {
      if (!isEndless) await read()
      const stop = (id: string) => stopThrough(db, id)
      // The Rollcall that read the input knows its files too, which may hold more of a transcript than the store does.
      const showStore = (reader: StoreReader) =>
        show({ ...reader, stop, transcript: (into?.rollcall ?? reader).transcript })
      await withReader(db, showStore, { transcriptSources })
    } else if (into !== undefined) await show(into.rollcall)
  } finally {
    leave.abort()
    await Promise.race([into?.close(), signals.second]).finally(signals.close)
  }
}

export async function run(flags: FlagsOf<"serve">, operands: ReadonlyArray<string>): Promise<void> {
  if (operands.length === 0 && !flags.last && flags.db === undefined) {
    throw usageFailure("Name what to serve: a recording, a folder, - for stdin, --last or --db DB.")
  }
  const options = { ...flags, port: parsePort(flags.port), adapters: await adaptersFor(flags), filters: {} }
  const settings = { ...(await settingsOf(flags)), ...forPage(flags) }
  await serve({ ...options, paths: await pathsOf(operands, options) }, settings)
}
