import {
  type Adapter,
  isSavedPath,
  replayPath,
  replayStream,
  type Rollcall,
  TranscriptError,
} from "@agent-rollcall/core"
import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import { printDiagnostics } from "../diagnostics.ts"
import { AlreadyReported, usageFailure } from "../failure.ts"
import { InputFailure, labelOf, STDIN } from "../input.ts"
import { dbOption, flag, valued } from "../options.ts"
import { loadAdapters } from "../outside-adapter.ts"
import { adapters as builtIn } from "../providers.ts"
import { type Destination, inMemory } from "../replay/destination.ts"
import { print, warn } from "../terminal/output.ts"
import { styleOf } from "../terminal/style.ts"
import { explainView } from "../views/explain.ts"
import { eventsView } from "../views/json.ts"
import { renderRecords } from "../views/records.ts"
import { transcriptView } from "../views/transcript.ts"
import type { View } from "../views/view.ts"

const namesOf = (adapters: ReadonlyArray<Adapter>) => adapters.map(({ name }) => name)

const config = {
  paths: Args.text({ name: "PATH" }).pipe(Args.withDescription("A recording, or - for stdin."), Args.repeated),
  json: flag("json", 'Print the final state as {"subagents": [...]}.'),
  events: flag("events", "Print each event as a line of JSON."),
  keepOpen: flag("keep-open", "Leave children open at the end of the input."),
  db: dbOption("Keep the subagents in a store"),
  provider: valued("provider", "NAME", `Read the input as ${namesOf(builtIn).join(" or ")}, with no detection.`),
  adapter: valued("adapter", "FILE", "Load a module, and try the adapters that it exports first."),
  explain: valued("explain", "ID", "List the input lines that moved one child, and the rule that each met."),
  transcript: valued("transcript", "ID", "Print what one child said and did."),
}

type Config = Command.Command.ParseConfig<typeof config>

type Job = Config & { readonly adapters: ReadonlyArray<Adapter> }

async function adaptersFor({ adapter }: Config): Promise<ReadonlyArray<Adapter>> {
  const outside = adapter === undefined ? [] : await loadAdapters(adapter)
  return [...outside, ...builtIn.filter(({ name }) => !namesOf(outside).includes(name))]
}

function checkUsage(options: Job): void {
  const { paths, provider } = options
  const providers = namesOf(options.adapters)
  const outputs = (["json", "events", "explain", "transcript"] as const).filter((name) => options[name])
  if (outputs.length > 1) throw usageFailure(`Choose one of --${outputs.join(" and --")}.`)
  if (options.db !== undefined && (options.explain ?? options.transcript) !== undefined) {
    throw usageFailure(`--${outputs[0]} reads recordings alone: leave out --db.`)
  }
  if (provider !== undefined && !providers.includes(provider)) {
    throw usageFailure(`There is no provider named ${provider}; use ${providers.join(" or ")}.`)
  }
  if (paths.length === 0 && process.stdin.isTTY) throw usageFailure("Name a recording to replay, or pipe one in.")
  if (paths.indexOf(STDIN) !== paths.lastIndexOf(STDIN)) throw usageFailure("Stdin can be read only once.")
}

/** Undefined where only the final records are shown. */
function chooseView(rollcall: Rollcall, { events, explain, transcript }: Config): View | undefined {
  if (events) return eventsView(rollcall)
  const style = styleOf(process.stdout)
  if (explain !== undefined) return explainView(rollcall, explain, style)
  return transcript === undefined ? undefined : transcriptView(rollcall, transcript, style)
}

/** Reads the next chunk only when what the last one gave is committed, and stdout has taken it. */
async function* paced(chunks: AsyncIterable<Uint8Array>, rollcall: Rollcall, view?: View): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    yield chunk
    if (view?.drain === undefined) continue
    await rollcall.flush()
    await print(view.drain())
  }
}

/** Whether the path could be replayed. If not, stderr has the reason. */
async function replayOne(destination: Destination, path: string, options: Job, view?: View): Promise<boolean> {
  const { adapters, provider, keepOpen } = options
  const label = labelOf(path)
  view?.onInput?.(label)
  try {
    if (path !== STDIN && (await isSavedPath(path, options))) {
      await destination.takeSaved(async (rollcall) => {
        let file = label
        const stopDiagnostics = printDiagnostics(rollcall, label, warn, () => file)
        await replayPath(rollcall, path, {
          adapters,
          provider,
          keepOpen,
          onFile: (next) => {
            file = next
            view?.onInput?.(next)
          },
          onProblem: (problem) => warn(`${problem.path}: ${problem.message}`),
        }).finally(stopDiagnostics)
      })
      return true
    }
    await destination.take(path, async (rollcall, chunks) => {
      const stopDiagnostics = printDiagnostics(rollcall, label)
      try {
        await replayStream(rollcall, paced(chunks, rollcall, view), { adapters, provider, keepOpen })
      } finally {
        await rollcall.flush().finally(stopDiagnostics)
      }
    })
    return true
  } catch (error) {
    if (!(error instanceof TranscriptError || error instanceof InputFailure)) throw error
    warn(`${label}: ${error.message}`)
    return false
  }
}

async function replayAll(destination: Destination, options: Job): Promise<void> {
  const paths = options.paths.length > 0 ? options.paths : [STDIN]
  const view = chooseView(destination.rollcall, options)
  let replayed = 0
  for (const path of paths) if (await replayOne(destination, path, options, view)) replayed++
  if (replayed > 0 || destination.rollcall.list().length > 0) {
    await print(view?.finish() ?? (await renderRecords(await destination.subagents(), options.json)))
  }
  if (replayed < paths.length) throw new AlreadyReported()
}

async function run(given: Config): Promise<void> {
  const options = { ...given, adapters: await adaptersFor(given) }
  checkUsage(options)
  const { db, keepOpen } = options
  const destination = db === undefined ? inMemory() : await (await import("../replay/stored.ts")).inStore(db, keepOpen)
  await replayAll(destination, options).finally(destination.close)
}

export const replayCommand = Command.make("replay", config, (options) =>
  Effect.tryPromise({ try: () => run(options), catch: (error) => error }),
).pipe(Command.withDescription("Show the subagents in recordings of a provider's output."))
