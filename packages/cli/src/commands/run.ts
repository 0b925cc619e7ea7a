// One prompt, from the provider's start to its last process.

import {
  createRollcall,
  isProviderError,
  type Rollcall,
  type StopResult,
  type Subagent,
  type Turn,
} from "@agent-rollcall/core"
import { nameOf, safeLine, safeLines, UNSEEN } from "@agent-rollcall/feed/internal/display"
import type { AgentClient, AgentThread } from "@agent-rollcall/node"
import { resolve } from "node:path"
import { guardOf, watchCaps } from "../caps.ts"
import { AlreadyReported, CommandFailure, Stopped, usageFailure } from "../failure.ts"
import type { Order } from "../listing.ts"
import { parseOrder } from "../order.ts"
import { type Agent, AGENTS } from "../providers.ts"
import { openRecorder, type RecordingFlags } from "../recorder.ts"
import { forPage, type Settings, settingsOf } from "../settings.ts"
import { watchSignals } from "../signals.ts"
import { openStore } from "../store.ts"
import { print, printDiagnostics, warn } from "../terminal/output.ts"
import { type Format, formatOf, notStdout, onlyWith, parsePort } from "../usage/arguments.ts"
import type { FlagsOf } from "../usage/commands.ts"
import { approver } from "../views/approvals.ts"
import { openDisplay } from "../views/display.ts"

interface RunPage {
  /** The ids that someone on the page has asked to stop. */
  readonly stopped: ReadonlySet<string>
  /** On a terminal, someone may still be reading, so the page stays until `left`. A script is not kept waiting. */
  readonly close: (left?: Promise<void>) => Promise<void>
}

async function openRunPage(rollcall: Rollcall, port: number | undefined, format: Format): Promise<RunPage | undefined> {
  if (port === undefined) return undefined
  const { servePage } = await import("../page.ts")
  const stopped = new Set<string>()
  const stop: Rollcall["stop"] = (id, options) => {
    stopped.add(id)
    return rollcall.stop(id, options)
  }
  // With its store, the page would show every host's roots, and not only this run.
  const source = { ...rollcall, store: undefined, stop }
  const page = await servePage(source, port, { canStop: true, canSend: true })
  if (format === "tree") await print([page.url])
  else warn(page.url)
  return {
    stopped,
    async close(left) {
      if (left !== undefined && process.stdin.isTTY && process.stdout.isTTY) {
        const notice = setTimeout(warn, 0, `The page stays at ${page.url} until Ctrl-C.`)
        await left
        clearTimeout(notice)
      }
      await page.close()
    },
  }
}

// The last words of a run.

const KEPT = 400

/** Keeps the end too, since that is where a provider's stderr has the reason. */
const brief = (text: string): string =>
  text.length > 2 * KEPT ? `${text.slice(0, KEPT)} … ${text.slice(-KEPT)}` : text

const answerLines = ({ result }: Turn): Array<string> => (result?.trim() ? safeLines(result) : [])

/** A child that fails is its parent's business. A provider that dies under one fails the run. */
function failureOf(turn: Turn, subagents: ReadonlyArray<Subagent>, page: RunPage | undefined): string | null {
  const cutOff = [turn, ...subagents].find(({ cause }) => cause === "process_exited" || cause === "connection_lost")
  if (cutOff !== undefined) return brief(cutOff.error ?? `${turn.provider} exited before its work was done.`)
  if (turn.status === "completed") return null
  if (turn.stoppedBy === "app" && turn.status !== "failed") {
    // With a store, another process can ask too.
    const whence = page?.stopped.has(turn.rootId) ? "from the page" : "on request"
    const doubt = turn.cause === "stop_unconfirmed" ? `, but ${turn.provider} did not confirm it` : ""
    return `The run was stopped ${whence}${doubt}.`
  }
  const how = turn.status === "failed" ? "failed" : `was ${turn.status}`
  return brief(`The turn ${how}${turn.error === null ? "." : `: ${turn.error}`}`)
}

function stopLines(result: StopResult, rollcall: Rollcall, provider: string): Array<string> {
  const { confirmed, unconfirmed, mayHaveUnseenChildren } = result
  function name(id: string): string {
    const subagent = rollcall.get(id)
    return subagent === undefined ? `${provider} (the root)` : nameOf(subagent)
  }
  if (confirmed.length + unconfirmed.length === 0 && !mayHaveUnseenChildren) return ["Stopped. Nobody was at work."]
  return [
    `Stopped. Confirmed by ${confirmed.length === 0 ? "nobody" : confirmed.map(name).join(", ")}.`,
    ...unconfirmed.map(({ id, reason }) => `Not confirmed by ${name(id)}: ${safeLine(brief(reason))}`),
    ...(mayHaveUnseenChildren ? [UNSEEN] : []),
  ]
}

// The run itself.

interface RunOptions extends RecordingFlags {
  readonly provider: string
  readonly prompt: string
  readonly format: Format
  readonly order: Order | undefined
  readonly bin: string | undefined
  readonly args: ReadonlyArray<string>
  readonly model: string | undefined
  readonly cwd: string | undefined
  readonly record: string | undefined
  readonly db: string | undefined
  readonly settings: Settings
  /** With one, the run is shown on a page. */
  readonly port: number | undefined
}

async function runAgent(
  agent: Agent,
  { provider, prompt, format, bin, args, model, settings, ...options }: RunOptions,
): Promise<void> {
  const spawn = await agent.client()
  const cwd = resolve(options.cwd ?? ".")
  let note = warn
  const durable = options.db === undefined ? undefined : await openStore(options.db, (text) => note(text), settings)
  const rollcall = durable ?? createRollcall(settings)
  const page = await openRunPage(rollcall, options.port, format).catch(async (error: unknown) => {
    await durable?.close()
    throw error
  })
  const record = options.record === undefined ? undefined : openRecorder(options.record, options, (text) => note(text))
  // Nothing has been spent yet, so a run that would go unrecorded does not begin.
  if (record?.error) {
    await Promise.all([page?.close(), durable?.close()])
    throw new AlreadyReported()
  }
  const display = openDisplay(rollcall, format, `${provider} is at work · Ctrl-C stops everything`, options.order)
  note = (text) => display.aside(() => warn(text))
  const endDiagnostics = printDiagnostics(rollcall, provider, note)
  const passedCaps = watchCaps(rollcall, settings, note)
  if (settings.guard !== undefined && agent.mayHideSpend) {
    note("rollcall: This agent may not report what it spends, and a cap counts only what is reported.")
  }
  const signals = watchSignals()
  // A store that has failed does not cost the answer. The command ends with its error, after that.
  const committed = () => Promise.race([rollcall.flush().catch(() => {}), signals.second])
  void signals.second.then(() => {
    note(`Not waiting any longer: ending ${provider}.`)
    Promise.resolve(rollcall.close()).catch(() => {})
  })
  const cutShort = Promise.race([signals.stopped, display.failed])
  const unlessCutShort = <A>(step: Promise<A>): Promise<A> => Promise.race([cutShort, step])
  const approvals = approver(display, note)

  async function converse(thread: AgentThread): Promise<void> {
    await unlessCutShort(thread.send(prompt))
    const turn = await unlessCutShort(thread.settled())
    // A child's exact usage may come only as its client closes.
    await Promise.race([client?.close(), signals.second])
    await committed()
    if (rollcall.root(thread.id)?.mayHaveUnseenChildren) note(`rollcall: ${UNSEEN}`)
    await display.finish(turn.status === "completed" ? answerLines(turn) : [])
    const failure = passedCaps() ?? failureOf(turn, rollcall.list(), page)
    if (failure !== null) throw new CommandFailure(failure)
  }

  async function stop(thread: AgentThread): Promise<void> {
    approvals.close()
    display.setStatus("Stopping · Ctrl-C again not to wait")
    const result = await thread.stop()
    await committed()
    await display.finish(stopLines(result, rollcall, provider))
  }

  let client: AgentClient | undefined
  let thread: AgentThread | undefined
  try {
    // If the handshake is cut short, the exit of this process ends the provider's.
    client = await unlessCutShort<AgentClient>(
      spawn(rollcall, { bin, args, binSetting: "--bin", cwd, record, onRequest: approvals.ask }),
    )
    thread = await unlessCutShort(client.start({ cwd, model }))
    await converse(thread)
  } catch (error) {
    if (error instanceof Stopped && thread !== undefined) await stop(thread)
    throw isProviderError(error) ? new CommandFailure(brief(error.message)) : error
  } finally {
    approvals.close()
    display.close()
    await client?.close()
    record?.close()
    endDiagnostics()
    const stored = Promise.race([durable?.flush().finally(durable.close), signals.second])
    await stored.finally(() => page?.close(thread && signals.first)).finally(signals.close)
  }
}

export async function run(
  flags: FlagsOf<"run">,
  [provider = "", prompt, ...spare]: ReadonlyArray<string>,
  literalCount: number,
): Promise<void> {
  const agent = AGENTS.get(provider)
  if (agent === undefined)
    throw usageFailure(`Name the provider first: rollcall run ${[...AGENTS.keys()].join("|")} PROMPT.`)
  if (!prompt?.trim()) throw usageFailure(`Give a prompt: rollcall run ${provider} PROMPT.`)
  // The words of a prompt that lacks its quotes must never be run.
  if (spare.length > 0 && spare.length !== literalCount)
    throw usageFailure("The prompt is one argument: put it in quotes.")
  const args = [...spare]
  const bin = flags.bin ?? (agent.needsCommand ? args.shift() : undefined)
  if (bin === undefined && agent.needsCommand) {
    throw usageFailure(`Give the agent's command after the prompt: rollcall run ${provider} PROMPT -- COMMAND...`)
  }
  notStdout(flags, "record")
  onlyWith(flags, "record", ["overwrite", "blankProse"])
  onlyWith(flags, "serve", ["port"])
  const port = flags.serve ? parsePort(flags.port) : undefined
  const settings = { guard: guardOf(flags), ...(await settingsOf(flags)), ...(flags.serve && forPage(flags)) }
  const order = parseOrder(flags)
  await runAgent(agent, { ...flags, order, bin, args, provider, prompt, port, settings, format: formatOf(flags) })
}
