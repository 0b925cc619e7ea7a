// A flush that resolves has stored all that the frames before it told.

import { spendOf } from "../../truth.ts"
import type { App } from "../app.ts"
import type { Cluster } from "../cluster.ts"
import { isRegisteredIn } from "../socket.ts"

export async function checkFlush(cluster: Cluster, app: App): Promise<void> {
  const { context, log } = cluster
  const told = cluster.clientsOf(app).flatMap(({ server, read, declared }) =>
    server.world.agents
      .filter((agent) => agent.parent !== null && declared.has(agent.root) && isRegisteredIn(read, agent))
      .map((agent) => {
        const { reported, counted, countedUnseen, begun } = read.of(agent)
        const spent = spendOf(counted).inputTokens - spendOf(countedUnseen).inputTokens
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
