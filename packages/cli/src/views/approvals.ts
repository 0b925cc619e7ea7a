import { nameOf, safeLine, safeLines } from "@agent-rollcall/feed/internal/display"
import type { AgentRequest, Answer } from "@agent-rollcall/node"
import { createInterface } from "node:readline"
import { setTimeout as sleep } from "node:timers/promises"
import type { Display } from "./display.ts"

/** What was typed before a question was shown is read within this time, and is no answer to it. */
const TYPE_AHEAD_MS = 100

const whoAsks = ({ subagent, provider }: AgentRequest): string => (subagent === null ? provider : nameOf(subagent))

async function confirm(request: AgentRequest, signal: AbortSignal): Promise<boolean> {
  // The terminal stays in its own line mode, so Ctrl-C is still a signal.
  const reader = createInterface({ input: process.stdin, terminal: false, signal })
  const closed = new Promise<null>((resolve) => reader.once("close", () => resolve(null)))
  await sleep(TYPE_AHEAD_MS)
  if (signal.aborted) return false
  const body = safeLines(request.summary ?? request.method).map((line) => `  ${line}\n`)
  process.stderr.write(`${whoAsks(request)} asks for approval:\n${body.join("")}Allow? [y/N] `)
  const typed = await Promise.race([new Promise<string>((resolve) => reader.once("line", resolve)), closed])
  reader.close()
  if (typed === null) process.stderr.write("(not answered)\n")
  return /^y(es)?$/i.test(typed?.trim() ?? "")
}

/** Puts approvals to the person at the terminal, one at a time. Everything else is declined, with a note. */
export function approver(display: Display, note: (text: string) => void) {
  const closing = new AbortController()
  let queue: Promise<unknown> = Promise.resolve()

  function decline(request: AgentRequest, why: string): Answer {
    note(`Declined a request from ${whoAsks(request)}, as ${why}: ${safeLine(request.summary ?? request.method)}`)
    return "deny"
  }

  async function askNow(request: AgentRequest): Promise<Answer> {
    const signal = AbortSignal.any([request.signal, closing.signal])
    if (signal.aborted) return "deny"
    if (process.stdin.readableEnded) return decline(request, "stdin has ended")
    return (await display.paused(() => confirm(request, signal))) ? "allow" : "deny"
  }

  function ask(request: AgentRequest): Answer | Promise<Answer> {
    if (request.kind !== "approval") return decline(request, "this command answers only approvals")
    if (!process.stdin.isTTY || !process.stderr.isTTY) return decline(request, "there is no terminal to ask on")
    const answer = queue.then(() => askNow(request))
    queue = answer.catch(() => {})
    return answer
  }

  return { ask, close: () => closing.abort() }
}
