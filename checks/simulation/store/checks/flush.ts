// A flush that resolves has stored all that the frames before it told.

import { isDeepStrictEqual } from "node:util"
import { type Agent, spendOf } from "../../truth.ts"
import type { App } from "../app.ts"
import type { Cluster } from "../cluster.ts"
import { isRegisteredIn } from "../socket.ts"

/** A first total that another agent has also reached passes for a fork's copy of it, and is left out on purpose. */
function beginsAsCopy(agent: Agent, callCount: number, agents: ReadonlyArray<Agent>): boolean {
  const first = spendOf(agent.calls.slice(0, callCount))
  const reached = ({ calls }: Agent) =>
    calls.some((_, last) => isDeepStrictEqual(spendOf(calls.slice(0, last + 1)), first))
  return agents.some((other) => other !== agent && reached(other))
}

export async function checkFlush(cluster: Cluster, app: App): Promise<void> {
  const { context, log } = cluster
  const told = cluster.clientsOf(app).flatMap(({ server, read, declared }) =>
    server.world.agents
      .filter((agent) => agent.parent !== null && declared.has(agent.root) && isRegisteredIn(read, agent))
      .map((agent) => {
        const { reported, counted, countedUnseen, begun } = read.of(agent)
        const isCopy = beginsAsCopy(agent, countedUnseen.length + 1, server.world.agents)
        const doubtful = isCopy ? agent.calls.slice(0, countedUnseen.length + 1) : countedUnseen
        const spent = spendOf(counted).inputTokens - spendOf(doubtful).inputTokens
        return { agent, end: reported.has(begun) && agent.runs[begun - 1]?.end, spent }
      }),
  )
  const error = await app.rollcall.flush().catch(String)
  app.log(`has flushed: ${error ?? "all is stored"}`)
  if (error !== undefined) return
  log.catchUp()
  const records = [...log.events.values()].map(({ subagent }) => subagent)
  for (const { agent, end, spent } of told) {
    const own = records.filter(({ id }) => id === agent.id)
    const hasEnd = !end || own.some(({ status, cause }) => status === end && cause === "reported")
    context.count("store: flushed child checked")
    const least = log.prunedAt.has(agent.root.id) ? 0 : spent
    if (hasEnd && own.some(({ usage }) => usage.inputTokens >= least)) continue
    context.fail("what was flushed is stored", `${agent.name} had spent ${spent}, and its end was ${end}`)
  }
}
