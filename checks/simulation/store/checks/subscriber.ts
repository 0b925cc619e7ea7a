// What one host shows and tells, against what is stored.

import { isDeepStrictEqual } from "node:util"
import { type Subagent, type SubagentEvent } from "@agent-rollcall/core"
import { typeOfChange } from "../../checks/events.ts"
import type { Agent } from "../../truth.ts"
import type { App } from "../app.ts"
import type { Cluster } from "../cluster.ts"
import type { Lapse } from "../play.ts"
import { type Client, isAtWorkIn } from "../socket.ts"

const byId = (records: Iterable<Subagent>, rootId: string): Map<string, Subagent> =>
  new Map([...records].flatMap((record) => (record.rootId === rootId ? [[record.id, record]] : [])))

export class Subscriber {
  /** The roots that its host has forgotten at some time. */
  readonly forgotten = new Set<string>()
  readonly #cluster: Cluster
  readonly #app: App
  #told = new Map<string, Subagent>()
  readonly #seqs = new Set<number>()
  readonly #unchecked: Array<SubagentEvent> = []

  constructor(cluster: Cluster, app: App) {
    this.#cluster = cluster
    this.#app = app
    app.rollcall.subscribe((event) => this.#onEvent(event), {
      onView: ({ subagents }) => (this.#told = new Map(subagents.map((record) => [record.id, record]))),
      onForgotten: (rootId) => byId(this.#told.values(), rootId).forEach(({ id }) => this.#told.delete(id)),
    })
  }

  checkDelivered(): void {
    const { context, log } = this.#cluster
    for (const event of this.#unchecked.splice(0)) {
      context.count("store: event delivered")
      if (isDeepStrictEqual(event, log.events.get(event.seq))) continue
      context.fail("what a subscriber gets is stored", JSON.stringify([event, log.events.get(event.seq)]))
    }
  }

  /** For when all is at rest: each root that the host runs is as the store has it. */
  lapse(): Lapse {
    const clients = this.#cluster.clientsOf(this.#app).filter(({ server }) => this.#cluster.servers.includes(server))
    return clients.flatMap((client) => [...client.opened].map((root) => this.#lapseIn(client, root))).find(Boolean)
  }

  #lapseIn({ read, server }: Client, root: Agent): Lapse {
    const { rollcall, name } = this.#app
    const { records } = this.#cluster.log
    const listed = byId(rollcall.list(), root.id)
    if (this.forgotten.has(root.id)) {
      // A run that ignored its Stop is no new one, and the app was told that it may go on.
      const ignoredStop = ({ id, runs }: Agent): boolean =>
        records.get(id)?.cause === "stop_unconfirmed" && records.get(id)?.run === runs.length
      const again = server.world.agents.filter(
        (agent) => agent.root === root && records.has(agent.id) && isAtWorkIn(read, agent) && !ignoredStop(agent),
      )
      if (again.length > 0) this.#cluster.context.count("store: work under a forgotten root checked")
      const unseen = again.find(({ id }) => !listed.has(id))
      if (unseen !== undefined) return ["a forgotten root that goes on shows its old child's new run", unseen.name]
      if (listed.size === 0) return undefined
    }
    const stored = byId(records.values(), root.id)
    const tell = (own: Map<string, Subagent>): string =>
      `${name} has ${JSON.stringify([...own.values()].filter((one) => !isDeepStrictEqual(one, stored.get(one.id))))}\n` +
      `The store has ${JSON.stringify([...stored.values()].filter((one) => !isDeepStrictEqual(one, own.get(one.id))))}`
    if (!isDeepStrictEqual(listed, stored)) return ["a host shows its roots as they are stored", tell(listed)]
    const told = byId(this.#told.values(), root.id)
    if (!isDeepStrictEqual(told, stored)) return ["a host tells its subscribers all that is stored", tell(told)]
  }

  #onEvent(event: SubagentEvent): void {
    const { context } = this.#cluster
    const { seq, type, subagent } = event
    const detail = `${this.#app.name} gets event ${seq}`
    const before = this.#told.get(subagent.id)
    if (this.#seqs.has(seq)) context.fail("a subscriber gets each event once", detail)
    if (before !== undefined && type !== typeOfChange(before, subagent)) {
      context.fail("started and ended alternate for a subscriber", detail)
    }
    if (subagent.cause === "host_restarted") context.count("store: recovery's end delivered")
    this.#seqs.add(seq)
    this.#told.set(subagent.id, subagent)
    this.#unchecked.push(event)
  }
}
