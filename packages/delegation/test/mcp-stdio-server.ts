// A server on stdio for mcp.test.ts.

import { serveStdio } from "../src/mcp/index.ts"
import { delegationFor } from "./mcp-delegation.ts"

const delegation = delegationFor((note) => console.error(note))
await serveStdio(delegation, { callerId: "root", onError: ({ message }) => console.error(message) }).closed
await delegation.close()
