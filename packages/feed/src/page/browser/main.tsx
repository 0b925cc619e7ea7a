import { render } from "preact"
import type { FeedClient, FeedState } from "../../client/api.ts"
import { withNewFields } from "../../client/copy.ts"
import { connectFeed } from "../../client/index.ts"
import { DATA_ID, LACKING, type RecordedChild } from "../../protocol.ts"
import { App } from "./app.tsx"

/** A client over the data in a saved page. */
function recordedClient(children: ReadonlyArray<RecordedChild>): FeedClient {
  const byId = new Map(children.map((child) => [child.subagent.id, child]))
  const subagents = children.map(({ subagent }) => withNewFields(subagent))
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

const recorded = document.getElementById(DATA_ID)
const data = recorded?.textContent
const client = data ? recordedClient(JSON.parse(data)) : connectFeed(location.href)

render(
  <App client={client} mayLackSome={recorded?.hasAttribute(LACKING) ?? false} />,
  document.getElementById("page") ?? document.body,
)
