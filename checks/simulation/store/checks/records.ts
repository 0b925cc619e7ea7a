// Holds the stored records to the truth.

import { isOpen, type Subagent } from "@agent-rollcall/core"
import { type Agent, spendOf } from "../../truth.ts"
import type { Cluster } from "../cluster.ts"
import type { Job } from "../jobs.ts"
import type { Lapse } from "../play.ts"

type Expect = (fact: string, holds: boolean) => void

const agentOf = ({ allServers }: Cluster, id: string): Agent | undefined =>
  allServers.map(({ world }) => world.find(id)).find(Boolean)

/** Where an agent belongs. The root of a job's provider stands for the job. */
export function placeOf(cluster: Cluster, agent: Agent): { rootId: string; parentId: string | null } {
  const job = cluster.jobs.find(({ server }) => server?.roots.includes(agent.root))
  const parentId = agent.parent === agent.root ? job?.id : agent.parent?.id
  return { rootId: (job ?? agent).root.id, parentId: parentId ?? null }
}

function checkAgent(cluster: Cluster, agent: Agent, record: Subagent, expect: Expect): void {
  const { usage, run, status, cause } = record
  const { rootId, parentId } = placeOf(cluster, agent)
  const spent = spendOf(agent.calls)
  expect("parent and root", record.rootId === rootId && record.parentId === parentId)
  expect("no run is counted twice", run <= agent.runs.length)
  expect("usage is not overstated", usage.inputTokens <= spent.inputTokens && usage.outputTokens <= spent.outputTokens)
  if (cause === "reported") {
    expect(
      "a reported end is true",
      agent.runs.slice(run - 1).some(({ end }) => end === status),
    )
  }
  if (!usage.complete) return
  // Whether or not a host was there to hear it. A call that the provider never bills cannot be missed.
  const { billed } = cluster.context.knowledge.of(agent)
  const due = spendOf([...billed].filter((call) => call.run <= run))
  expect("complete usage lacks nothing", usage.inputTokens >= due.inputTokens && usage.outputTokens >= due.outputTokens)
}

function checkJob(job: Job, { usage, rootId }: Subagent, expect: Expect): void {
  const calls = job.server?.roots[0]?.calls
  const spent = calls === undefined ? job.spent : spendOf(calls).inputTokens
  expect("parent and root", rootId === job.root.id)
  expect("usage is not overstated", usage.inputTokens <= spent)
  if (usage.complete && calls === undefined) expect("complete usage lacks nothing", usage.inputTokens === spent)
}

/** What holds of each event, whatever was lost and whoever wrote it. */
export function checkStored(cluster: Cluster, record: Subagent): void {
  const { context, jobs } = cluster
  const agent = agentOf(cluster, record.id)
  const job = jobs.find(({ name }) => name === record.name)
  const expect: Expect = (fact, holds) => {
    context.count(`events checked: ${fact}`)
    if (!holds) context.fail(fact, `${JSON.stringify(record)}\nIn truth: ${JSON.stringify(agent?.runs ?? job?.spent)}`)
  }
  if (agent?.parent) checkAgent(cluster, agent, record, expect)
  else if (job !== undefined) checkJob(job, record, expect)
  else context.fail("a root or a stranger is never listed", JSON.stringify(record))
}

/** A child that works on, and whose provider another host has taken, may rightly stay open. */
export function leftOpenByTheDead(cluster: Cluster): Lapse {
  const { records, authors } = cluster.log
  for (const record of records.values()) {
    if (!isOpen(record.status) || authors.get(record.id)?.silentSince === null) continue
    const agent = agentOf(cluster, record.id)
    if (agent?.isWorking && cluster.serverOf(agent)?.client?.app.silentSince === null) continue
    return ["a dead host's children are closed", JSON.stringify(record)]
  }
}

/** Once every root has been resumed, the store has each child as it truly is. */
export function differenceFromTruth(cluster: Cluster): Lapse {
  const names = new Set([...cluster.log.events.values()].map(({ subagent }) => subagent.name))
  const unseen = cluster.jobs.find(({ name, spent, app }) => spent > 0 && app.isSound && !names.has(name))
  if (unseen !== undefined) return ["a job that ran has a record of its own", unseen.name]
  for (const { world, client } of cluster.servers) {
    for (const agent of world.agents) {
      if (!client?.opened.has(agent.root)) return ["a resume returns", agent.root.name]
      if (agent.parent === null) continue
      const record = cluster.log.records.get(agent.id)
      const { end, isKilled } = agent.run
      const detail = `${agent.name} is ${JSON.stringify(record)}\nIn truth: ${JSON.stringify(agent.runs)}`
      if (record === undefined) return ["after a resume, every child is stored", detail]
      const isTrue =
        end === null
          ? isOpen(record.status) || record.cause === "stop_unconfirmed"
          : record.status === end || (isKilled && !isOpen(record.status))
      if (!isTrue) return ["after a resume, every stored status is true", detail]
    }
  }
}
