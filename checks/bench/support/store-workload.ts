// Work for a store, as signals: what a provider's frames cost to decode is the replay benchmark's subject.

import type { Adapter, Connection, Rollcall } from "@agent-rollcall/core"
import type { Signal } from "@agent-rollcall/core/adapter"
import { resultOf, uuid } from "./workload.ts"

const CHILDREN_PER_ROOT = 20
const CALLS = 7
/** It is registered, runs, spends, and ends. */
export const EVENTS_PER_CHILD = CALLS + 3

const run = { key: "turn-1", sorts: true }
const tokens = { inputTokens: 1300, cachedInputTokens: 200, outputTokens: 53 }

/** Its frames are `{ signals }`. */
const adapter: Adapter = {
  name: "bench",
  detect: () => false,
  open: () => ({ translate: (frame) => ({ threadId: null, ...(frame as { signals: Array<Signal> }) }) }),
}

function spawn(connection: Connection, child: number): string {
  const id = uuid(1, child)
  const parentId = uuid(0, Math.floor(child / CHILDREN_PER_ROOT))
  if (child % CHILDREN_PER_ROOT === 0) connection.push({ signals: [{ type: "root", id: parentId }] })
  const details = { name: `job_${child}`, model: "a-model", prompt: "Read the tests, and say which are slow." }
  connection.push({
    signals: [
      { type: "register", id, parentId, ...details },
      { type: "run", id, run },
    ],
  })
  return id
}

/** Runs `finished` children to their end, numbered from `first`, starts `open` more, and waits until all that is committed. */
export async function work(rollcall: Rollcall, { first = 0, finished = 0, open = 0 }): Promise<void> {
  const connection = rollcall.attach(adapter)
  for (let child = first; child < first + finished; child++) {
    const id = spawn(connection, child)
    for (let call = 0; call < CALLS; call++) {
      connection.push({ signals: [{ type: "call", id, run, messageId: `msg_${call}`, tokens, exact: true }] })
    }
    connection.push({ signals: [{ type: "report", id, run, status: "completed", result: resultOf(child) }] })
    if (rollcall.isFull()) await rollcall.flush()
  }
  for (let child = 0; child < open; child++) spawn(connection, first + finished + child)
  await rollcall.flush()
}
