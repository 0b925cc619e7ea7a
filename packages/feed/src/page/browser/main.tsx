import { render } from "preact"
import { connectFeed } from "../../client/index.ts"
import { DATA_ID } from "../recorded.ts"
import { App } from "./app.tsx"
import { recordedClient } from "./recorded-client.ts"

const data = document.getElementById(DATA_ID)?.textContent
const client = data ? recordedClient(JSON.parse(data)) : connectFeed(location.href)

render(<App client={client} />, document.getElementById("page") ?? document.body)
