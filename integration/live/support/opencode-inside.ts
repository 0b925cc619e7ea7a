// Runs `opencode serve` inside its network namespace. Two Unix sockets in HOME are the only ways in and out.

import { spawn } from "node:child_process"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { LOOPBACK, relay } from "./opencode-relay.ts"

const [bin = "", home = ""] = process.argv.slice(2)
const model = await relay(LOOPBACK, { path: join(home, "model.sock") })
const server = spawn(bin, ["serve", "--hostname", "127.0.0.1", "--port", "0"], {
  env: { ...process.env, SCRIPTED_URL: `${model.url}/v1` },
  stdio: ["ignore", "pipe", "inherit"],
})
server.on("exit", () => process.exit())
// Stdin ends however the test's process does.
process.stdin.on("end", () => server.kill("SIGKILL")).resume()

for await (const line of createInterface(server.stdout)) {
  const port = /listening on http:\/\/127\.0\.0\.1:(\d+)/.exec(line)?.[1]
  if (port === undefined) continue
  await relay({ path: join(home, "server.sock") }, { ...LOOPBACK, port: Number(port) })
  console.log("ready")
}
