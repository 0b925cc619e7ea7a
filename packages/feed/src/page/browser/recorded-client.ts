import type { FeedClient, FeedState } from "../../client/api.ts"
import type { RecordedChild } from "../recorded.ts"

/** A client over the data in a saved page. */
export function recordedClient(children: ReadonlyArray<RecordedChild>): FeedClient {
  const byId = new Map(children.map((child) => [child.subagent.id, child]))
  const subagents = children.map(({ subagent }) => subagent)
  const state: FeedState = { status: "closed", seq: 0, subagents, canStop: false }
  return {
    subscribe: () => () => {},
    getState: () => state,
    runs: (id) => byId.get(id)?.runs ?? [],
    items: async (id) => byId.get(id) ?? { items: [], dropped: 0 },
    stop: () => Promise.reject(new Error("A saved page cannot stop anything.")),
    close: () => {},
  }
}
