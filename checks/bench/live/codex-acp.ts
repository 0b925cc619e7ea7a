// Drives @agentclientprotocol/codex-acp over a fake app-server. While the clock runs, its output is only collected.

import assert from "node:assert/strict"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { pathOf } from "../support/measure.ts"
import { MESSAGE } from "../support/workload.ts"
import type { FakeCodex } from "./fake-codex.ts"

const PEER = pathOf("integration/live/node_modules/@agentclientprotocol/codex-acp/dist/index.js")

interface Message {
  readonly id?: number
  readonly result?: { readonly sessionId?: string; readonly stopReason?: string }
  readonly error?: unknown
  readonly params?: {
    readonly update?: {
      readonly sessionUpdate: string
      readonly status?: string
      readonly content?: { readonly text?: string }
      readonly state?: { readonly stopReason?: string }
    }
  }
}

/** Throws unless it passed on all the text, and every command, usage figure and end. */
function checkOutput({ plan }: FakeCodex, messages: ReadonlyArray<Message>): void {
  const updates = messages.flatMap(({ params }) => params?.update ?? [])
  const all = (kind: string) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind)
  const steps = plan.children * plan.steps
  assert.deepEqual(
    {
      characters: all("agent_message_chunk").reduce((sum, { content }) => sum + (content?.text?.length ?? 0), 0),
      commands: all("tool_call_update").filter(({ status }) => status === "completed").length,
      usages: all("usage_update").length,
      ends: all("subagent_update").filter(({ state }) => state?.stopReason === "end_turn").length,
    },
    { characters: steps * JSON.parse(MESSAGE).length, commands: steps, usages: steps, ends: plan.children },
  )
}

/** `turnSeconds` is from the prompt to its answer, which comes after all the updates. */
export async function runCodexAcp(fake: FakeCodex): Promise<{ turnSeconds: number; messages: number }> {
  const { bin, cwd, env } = fake.options
  const peer = spawn(process.execPath, [PEER], {
    cwd,
    env: { ...env, CODEX_PATH: bin, NO_BROWSER: "1" },
    stdio: ["pipe", "pipe", "inherit"],
  })
  const exited = once(peer, "close")
  const chunks: Array<Buffer> = []
  peer.stdout.on("data", (chunk: Buffer) => chunks.push(chunk))
  const output = (): Array<Message> =>
    Buffer.concat(chunks)
      .toString()
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))

  async function request(id: number, method: string, params: object) {
    const start = performance.now()
    const head = `{"jsonrpc":"2.0","id":${id},`
    const answered = new Promise<number>((resolve) => {
      const look = (): void => {
        const tail = Buffer.concat(chunks.slice(-2))
        const at = tail.indexOf(head)
        if (at === -1 || !tail.includes("\n", at)) return
        peer.stdout.off("data", look)
        resolve((performance.now() - start) / 1000)
      }
      peer.stdout.on("data", look)
    })
    peer.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`)
    const seconds = await Promise.race([answered, exited.then(() => NaN)])
    const messages = output()
    const { result, error } = messages.find((message) => message.id === id) ?? { error: "It exited." }
    assert.ok(result, `codex-acp did not serve ${method}: ${JSON.stringify(error)}`)
    return { ...result, seconds, messages }
  }

  try {
    await request(1, "initialize", { protocolVersion: 1, clientCapabilities: { subagents: {} } })
    const { sessionId } = await request(2, "session/new", { cwd, mcpServers: [] })
    const turn = await request(3, "session/prompt", { sessionId, prompt: [{ type: "text", text: "Go." }] })
    assert.equal(turn.stopReason, "end_turn")
    checkOutput(fake, turn.messages)
    return { turnSeconds: turn.seconds, messages: turn.messages.length }
  } finally {
    peer.stdin.end()
    await exited
  }
}
