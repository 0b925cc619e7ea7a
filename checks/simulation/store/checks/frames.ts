// What a host owes at once when it reads a frame, whatever the database does.

import type { FrameTag } from "@agent-rollcall/core"
import { fieldsOf } from "@agent-rollcall/core/adapter"
import type { Frame } from "../../frame.ts"
import { spendOf } from "../../truth.ts"
import type { Cluster } from "../cluster.ts"
import { type Client, isAtWorkIn, isRegisteredIn } from "../socket.ts"

/** Only of a new root: one that is stored, or may be, must be loaded first. */
export function checkTag(cluster: Cluster, client: Client, { value }: Frame, tag: FrameTag | undefined): void {
  const { context, servers, subscribers } = cluster
  const agent = client.server.world.find(fieldsOf(fieldsOf(value).params).threadId)
  if (agent === undefined || !servers.includes(client.server) || !client.started.has(agent.root)) return
  if (!isRegisteredIn(client.read, agent) || subscribers.get(client.app)?.forgotten.has(agent.root.id)) return
  context.count("frames: tag checked")
  const subagentId = agent.parent === null ? null : agent.id
  const isRight = tag?.owner === (subagentId ? "child" : "root") && tag.subagentId === subagentId
  if (isRight && tag.rootId === agent.root.id) return
  context.fail("a new root's frames are tagged rightly", `${agent.name}: ${JSON.stringify(tag)}`)
}

export function checkBudget(cluster: Cluster, { app, server, read }: Client): void {
  const { context, jobs, stops, database } = cluster
  const job = jobs.find((one) => one.server === server)
  if (job?.budget === undefined || job.hasEnded || job.isOverBudget || job.abortedAt < context.time.now()) return
  const shown = server.world.agents.filter((agent) => isRegisteredIn(read, agent))
  const { inputTokens, outputTokens } = spendOf(shown.flatMap((agent) => [...read.of(agent).counted]))
  if (inputTokens + outputTokens <= job.budget) return
  job.isOverBudget = true
  context.count(`budgets: spent${database.isTroubled ? " during a trouble" : ""}`)
  const working = shown.filter((agent) => isAtWorkIn(read, agent))
  const since = context.time.now()
  app.process.after(1, () => {
    const unasked = working.find((agent) => agent.isWorking && server.line.isUp && !stops.wasAsked(agent, since))
    if (!job.isWorking && unasked === undefined) return
    context.fail(
      "a budget is enforced at once",
      `${job.name} has spent ${inputTokens + outputTokens}: ${unasked?.name}`,
    )
  })
}
