// One prompt, from the provider's start to its last process.

import type { AgentClient, AgentThread } from "@agent-rollcall/node"
import { createRollcall, isProviderError } from "@agent-rollcall/core"
import { resolve } from "node:path"
import { printDiagnostics } from "../diagnostics.ts"
import { AlreadyReported, CommandFailure, Stopped } from "../failure.ts"
import { openRecorder, type RecordingFlags } from "../record/recorder.ts"
import { watchSignals } from "../signals.ts"
import { openStore } from "../store/open.ts"
import { warn } from "../terminal/output.ts"
import { type Format, openDisplay } from "../views/display.ts"
import { approver } from "./approvals.ts"
import { answerLines, brief, failureOf, stopLines } from "./outcome.ts"
import { openRunPage } from "./page.ts"

const CLIENTS = {
  codex: async () => (await import("@agent-rollcall/codex-adapter")).spawnCodex,
  claude: async () => (await import("@agent-rollcall/claude-adapter")).spawnClaude,
}

export interface RunOptions extends RecordingFlags {
  readonly provider: keyof typeof CLIENTS
  readonly prompt: string
  readonly format: Format
  readonly bin: string | undefined
  readonly model: string | undefined
  readonly cwd: string | undefined
  readonly record: string | undefined
  readonly db: string | undefined
  /** With one, the run is shown on a page. */
  readonly port: number | undefined
}

export async function runAgent({ provider, prompt, format, bin, model, ...options }: RunOptions): Promise<void> {
  const spawn = await CLIENTS[provider]()
  const cwd = resolve(options.cwd ?? ".")
  let note = warn
  const durable = options.db === undefined ? undefined : await openStore(options.db, (text) => note(text))
  const rollcall = durable ?? createRollcall()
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
  const display = openDisplay(rollcall, format, `${provider} is at work · Ctrl-C stops everything`)
  note = (text) => display.aside(() => warn(text))
  const endDiagnostics = printDiagnostics(rollcall, provider, note)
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
    await display.finish(turn.status === "completed" ? answerLines(turn) : [])
    const failure = failureOf(turn, rollcall.list())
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
      spawn(rollcall, { bin, binSetting: "--bin", cwd, record, onRequest: approvals.ask }),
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
