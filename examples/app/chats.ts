// One conversation with each provider, which outlives the app.

import type { AgentClient, AgentThread } from "agent-rollcall"
import { spawnClaude } from "agent-rollcall/claude"
import { spawnCodex } from "agent-rollcall/codex"
import { openRollcall } from "agent-rollcall/store-sql"

const PROVIDERS = { codex: spawnCodex, claude: spawnClaude }

export type Provider = keyof typeof PROVIDERS
export type Chats = Awaited<ReturnType<typeof openChats>>

export const isProvider = (name: unknown): name is Provider => Object.hasOwn(PROVIDERS, String(name))

/** `cwd` is where the agents work. Opening the store closes the children that a crash left open. */
export async function openChats(db: string, cwd: string) {
  const rollcall = await openRollcall({ db })
  const clients: Array<AgentClient> = []
  const threads = new Map<Provider, Promise<AgentThread>>()

  async function open(provider: Provider): Promise<AgentThread> {
    const client = await PROVIDERS[provider](rollcall, { cwd })
    clients.push(client)
    const rootId = `${provider}-chat`
    const earlier = (await rollcall.store.roots({ rootId })).at(-1)
    return earlier ? client.resume(earlier.threadId, { rootId }) : client.start({ rootId })
  }

  return {
    store: rollcall.store,

    /** Resolves with the turn, once the agent and all its children have stopped working. */
    async send(provider: Provider, prompt: string) {
      const opening = threads.get(provider) ?? open(provider)
      threads.set(provider, opening)
      try {
        const thread = await opening
        await thread.send(prompt)
        return await thread.settled()
      } catch (error) {
        threads.delete(provider) // The next prompt resumes it in a new process.
        throw error
      }
    },

    async stop(provider: Provider) {
      const thread = await threads.get(provider)
      return thread?.stop() ?? { confirmed: [], unconfirmed: [] }
    },

    async close() {
      await Promise.all(clients.map((client) => client.close()))
      await rollcall.close()
    },
  }
}
