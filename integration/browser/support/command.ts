import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { dirname } from "node:path"
import { createInterface } from "node:readline"
import { fileURLToPath } from "node:url"
import { onTestFinished } from "vitest"
import { temporaryFile } from "./page.ts"

export const pathOf = (fromRoot: string) => fileURLToPath(new URL(`../../../${fromRoot}`, import.meta.url))

const BIN = pathOf("dist/bin/rollcall.js")

export const rollcall = (...args: Array<string>) => execFileSync(process.execPath, [BIN, ...args], { stdio: "pipe" })

/** A command that runs until it is killed or its test ends, with a home that is empty. `url` is its first line. */
export async function start(...args: Array<string>) {
  const [ROLLCALL_TOKEN, PID_FILE] = ["a-token-that-outlives-the-server", temporaryFile("provider.pid")]
  const env = { PATH: process.env["PATH"], HOME: dirname(PID_FILE), ROLLCALL_TOKEN, PID_FILE }
  const child = spawn(process.execPath, [BIN, ...args], { env, stdio: ["ignore", "pipe", "pipe"] })
  const exited = once(child, "exit")
  const kill = () => (child.kill("SIGKILL"), exited)
  onTestFinished(async () => void (await kill()))
  let stderr = ""
  child.stderr.on("data", (chunk) => (stderr += chunk))
  const lines = createInterface(child.stdout)
  const [url] = await Promise.race([once(lines, "line"), once(lines, "close")])
  if (url === undefined) throw new Error(`rollcall ${args[0]} printed nothing. ${stderr}`)
  return { url: String(url), kill, exited, providerPidFile: PID_FILE }
}
