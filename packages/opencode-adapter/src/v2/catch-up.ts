// Reads one tree back from the server, as the events that were missed.

import { type Fields, type Memory, textOf } from "@agent-rollcall/core/adapter"
import { timeIn } from "../history.ts"
import { creationOf, enqueuedOf, eventsOf, inOrder } from "./history.ts"
import { messages } from "./memory.ts"
import type { Server } from "./server.ts"
import type { Event } from "./envelope.ts"

/** Parents come first. One that is known and not listed is asked for by its id, since it may only be archived. */
async function familyOf(server: Server, known: ReadonlyArray<string>): Promise<Map<string, Fields>> {
  const family = new Map<string, Fields>()
  for (const top of known) {
    const info = family.has(top) ? undefined : await server.session(top)
    const found = info === undefined ? [] : [info]
    for (const member of found) {
      const id = textOf(member.id)
      if (id === undefined || family.has(id)) continue
      family.set(id, member)
      found.push(...(await server.children(id)))
    }
  }
  return family
}

async function readSession(server: Server, id: string, info: Fields, mayAsk: boolean) {
  // Before the messages, so that an item which is delivered meanwhile is in one of the two.
  const inbox = await server.pending(id, "inbox")
  const [history = [], permissions, forms] = await Promise.all([
    server.messages(id),
    mayAsk ? server.pending(id, "permission") : [],
    mayAsk ? server.pending(id, "form") : [],
  ])
  const requests: Array<Event> = [
    ...permissions.map((data) => ({ type: "permission.asked", data })),
    ...forms.map((form) => ({ type: "form.created", data: { form } })),
  ]
  return { id, info, inbox, history, requests }
}

/** `known` has the root first. Requests that begin while this reads come on the stream. */
export async function readBack(server: Server, known: ReadonlyArray<string>, shared: Memory): Promise<Array<Event>> {
  const workedBefore = await server.working()
  const family = await familyOf(server, known)
  const stored = []
  for (const [id, info] of family) stored.push(await readSession(server, id, info, workedBefore.has(id)))
  const working = await server.working()

  const seen = (id: string) => {
    const message = messages.get(shared, id)
    return message === undefined ? "none" : message.isDone ? "all" : "part"
  }
  const past: Array<Array<Event>> = []
  const present: Array<Event> = []
  for (const { id: sessionID, info, inbox, history, requests } of stored) {
    const isBusy = working.has(sessionID) === workedBefore.has(sessionID) ? working.has(sessionID) : undefined
    // A fork begins with copies of another session's messages, which keep their times and their tokens.
    const own = history.filter((each) => !info.fork || (timeIn(each, "created") ?? 0) >= (timeIn(info, "created") ?? 0))
    const events = [creationOf(info), ...eventsOf(sessionID, own, { seen, isBusy })]
    if (isBusy) events.push({ type: "session.execution.started", created: timeIn(info, "busy"), data: { sessionID } })
    past.push([...events, ...inbox.map((item) => enqueuedOf(sessionID, item))])
    present.push({ type: "session.usage.updated", data: { sessionID, tokens: info.tokens, cost: info.cost } })
    const status = { type: isBusy ? "busy" : "idle" }
    if (isBusy !== undefined) present.push({ type: "session.status", data: { sessionID, status } })
    present.push(...requests)
  }
  const gone = known.filter((id) => !family.has(id))
  return [...inOrder(past), ...present, ...gone.map((sessionID) => ({ type: "session.deleted", data: { sessionID } }))]
}
