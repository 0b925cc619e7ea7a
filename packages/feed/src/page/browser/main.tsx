import { render } from "preact"
import { connectFeed } from "../../client/index.ts"
import { DATA_ID, LACKING } from "../recorded.ts"
import { App } from "./app.tsx"
import { recordedClient } from "./recorded-client.ts"

const recorded = document.getElementById(DATA_ID)
const data = recorded?.textContent
const client = data ? recordedClient(JSON.parse(data)) : connectFeed(location.href)

render(
  <App client={client} mayLackSome={recorded?.hasAttribute(LACKING) ?? false} />,
  document.getElementById("page") ?? document.body,
)
