import { render } from "preact"
import { connectFeed } from "../../client/index.ts"
import { DATA_ID, LACKING, OVERVIEW_ID, type RecordedOverview } from "../../protocol.ts"
import { App } from "./app.tsx"
import { savedClient } from "./saved.ts"

const recorded = document.getElementById(DATA_ID)
const overview: RecordedOverview | null = JSON.parse(document.getElementById(OVERVIEW_ID)?.textContent ?? "null")
const client = overview
  ? savedClient(JSON.parse(recorded?.textContent ?? "[]"), overview)
  : connectFeed(location.href, { overview: true })

render(
  <App
    client={client}
    mayLackSome={recorded?.hasAttribute(LACKING) ?? false}
    notes={overview?.notes ?? []}
    isFiltered={overview?.isFiltered ?? false}
  />,
  document.getElementById("page") ?? document.body,
)
