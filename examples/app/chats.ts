// One conversation with each provider, which outlives the app.

import type { AgentClient, AgentThread } from "agent-rollcall"
import { spawnClaude } from "agent-rollcall/claude"
import { spawnCodex } from "agent-rollcall/codex"
import { priceList } from "agent-rollcall/prices"
import { openRollcall } from "agent-rollcall/store-sql"

const PROVIDERS = { codex: spawnCodex, claude: spawnClaude }

export type Provider = keyof typeof PROVIDERS
export type Chats = Awaited<ReturnType<typeof openChats>>

export const isProvider = (name: unknown): name is Provider => Object.hasOwn(PROVIDERS, String(name))

/** `cwd` is where the agents work. Opening the store closes the children that a crash left open. */
export async function openChats(db: string, cwd: string) {
  const rollcall = await openRollcall({ db, transcripts: true, prices: priceList() })
  const clients: Array<AgentClient> = []
  const threads = new Map<Provider, Promise<AgentThread>>()

  async function open(provider: Provider): Promise<AgentThread> {
    const rootId = `${provider}-chat`
    const earlier = (await rollcall.store.roots({ rootId })).at(-1)
    const client = await PROVIDERS[provider](rollcall, { cwd })
    clients.push(client)
    return earlier ? client.resume(earlier.threadId, { rootId }) : client.start({ rootId })
  }

  /** If its provider dies or cannot start, a thread is forgotten, so that the next prompt resumes it. */
  function threadOf(provider: Provider): Promise<AgentThread> {
    let thread = threads.get(provider)
    if (thread === undefined) {
      threads.set(provider, (thread = open(provider)))
      const forget = () => threads.delete(provider)
      thread.then(({ closed }) => closed).then(forget, forget)
    }
    return thread
  }

  return {
    rollcall,

    /** Resolves when the agent's own turn has ended. Its children may work on. */
    async send(provider: Provider, prompt: string) {
      const thread = await threadOf(provider)
      await thread.send(prompt)
    },

    async close() {
      await Promise.all(clients.map((client) => client.close()))
      await rollcall.close()
    },
  }
}
