// Holds a sandbox's network namespace open. Two Unix sockets are the only ways in and out.

import { join } from "node:path"
import { LOOPBACK, relay } from "./relay.ts"

const [folder = "", modelPort, serverPort] = process.argv.slice(2)
await relay({ ...LOOPBACK, port: Number(modelPort) }, { path: join(folder, "model.sock") })
await relay({ path: join(folder, "server.sock") }, { ...LOOPBACK, port: Number(serverPort) })
// Stdin ends however the test's process does.
process.stdin.on("end", () => process.exit()).resume()
console.log("ready")
