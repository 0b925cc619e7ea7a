import { render } from "preact"
import type { PanelClient, PanelState } from "../../client/api.ts"
import { withNewFields } from "../../client/copy.ts"
import { connectFeed } from "../../client/index.ts"
import { DATA_ID, LACKING, type RecordedChild } from "../../protocol.ts"
import { App } from "./app.tsx"

/** A client over the data in a saved page. */
function recordedClient(children: ReadonlyArray<RecordedChild>): PanelClient {
  const byId = new Map(children.map((child) => [child.subagent.id, child]))
  const subagents = children.map(({ subagent }) => withNewFields(subagent))
  const leave = { canStop: false, canSend: false, hasTranscripts: false }
  const state: PanelState = { status: "closed", seq: 0, subagents, ...leave, roots: null, tasks: null, trips: null }
  const refuse = () => Promise.reject(new Error("A saved page has no server."))
  return {
    subscribe: () => () => {},
    getState: () => state,
    runs: (id) => byId.get(id)?.runs ?? [],
    items: async (id) => byId.get(id) ?? { items: [], dropped: 0 },
    stop: refuse,
    send: refuse,
    transcript: refuse,
    watch: () => () => {},
    close: () => {},
  }
}

const recorded = document.getElementById(DATA_ID)
const data = recorded?.textContent
const client = data ? recordedClient(JSON.parse(data)) : connectFeed(location.href, { overview: true })

render(
  <App client={client} mayLackSome={recorded?.hasAttribute(LACKING) ?? false} />,
  document.getElementById("page") ?? document.body,
)
