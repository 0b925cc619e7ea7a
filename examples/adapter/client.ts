import { randomUUID } from "node:crypto"
import type { ClientOptions, ConnectedClient, ProcessOptions, Rollcall, ThreadOptions } from "agent-rollcall-core"
import { type Asked, createLiveClient, type Fields, textOf } from "agent-rollcall-core/adapter"
import acme from "./acme.ts"

export interface AcmeOptions extends ClientOptions, ProcessOptions {}

/** Runs `acme`, which takes JSON-RPC on stdin, and writes its answers and its events to stdout. */
export async function spawnAcme(rollcall: Rollcall, options: AcmeOptions = {}): Promise<ConnectedClient> {
  const live = createLiveClient(rollcall, options, {
    adapter: acme,
    greet: () => request("hello"),
    afterPush(frame, tag) {
      const question = textOf(frame.question)
      if (question === undefined) return
      if (frame.acme === "answered") live.answers.withdraw(question)
      if (frame.acme !== "asked") return
      const summary = textOf(frame.command) ?? null
      const asked: Asked = { provider: "acme", kind: "approval", summary, method: "asked", params: frame }
      live.answers.ask(question, asked, tag, (answer) => {
        live.rpc.notify("answer", { question, allow: typeof answer === "object" ? answer.raw : answer === "allow" })
      })
    },
  })

  function request(method: string, params: Fields = {}): Promise<unknown> {
    return live.rpc.request(method, params)
  }

  async function open(agent: string, { cwd, model, rootId }: ThreadOptions = {}) {
    // Before Acme speaks of it, so that the root gets the app's id.
    live.adopt(agent, rootId)
    await request("open", { agent, cwd, model })
    return live.thread({
      threadId: agent,
      rootId,
      beginTurn: (text) => request("prompt", { agent, text }),
      interrupt: () => request("cancel", { agent }),
      request: (method, params) => request(method, { agent, ...params }),
    })
  }

  await live.spawn(options)
  return {
    start: (thread) => open(randomUUID(), thread),
    resume: open,
    request,
    closed: live.closed,
    close: live.close,
  }
}
