// The real provider spawns a tree against a scripted model, under `rollcall run`, and is stopped.

import { spawn } from "node:child_process"
import { once } from "node:events"
import { setTimeout as sleep } from "node:timers/promises"
import { commandLine, endlessClaude, endlessCodex, isFullGrown } from "./run/scenes.ts"
import { ensureLiveInstalled } from "./support/install.ts"

const BEAT_MS = 1200
const WATCH_MS = 4000
const LONGEST_MS = 60_000
const STOPPED = 130

const [provider = "codex", ...spare] = process.argv.slice(2)
if ((provider !== "codex" && provider !== "claude") || spare.length > 0) {
  console.error("Usage: npm run demo [codex|claude]")
  process.exit(2)
}

ensureLiveInstalled()

const sandbox = await (provider === "codex" ? endlessCodex("v2", BEAT_MS) : endlessClaude(BEAT_MS))
console.log(
  `This is \`rollcall run\` with the real ${provider} and a scripted model, some of whose agents never finish.`,
)
console.log("Press Ctrl-C to stop them, or wait and the demo will.\n")

const { TERM, NO_COLOR } = process.env
const env = { ...sandbox.options.env, TERM, NO_COLOR }
const command = spawn(process.execPath, commandLine(provider, sandbox), { env, stdio: "inherit" })

// The model must outlive the command, so a signal is only passed on.
let isStopping = false
function stop(): void {
  if (!isStopping) command.kill("SIGINT")
  isStopping = true
}
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stop)

async function stopInTheEnd(): Promise<void> {
  const deadline = Date.now() + LONGEST_MS
  while (!isFullGrown(sandbox) && Date.now() < deadline) await sleep(100, null, { ref: false })
  await sleep(WATCH_MS, null, { ref: false })
  stop()
}

void stopInTheEnd()
const [code] = await once(command, "exit")
console.log(`\nRequests still open at the model: ${sandbox.model.open().length}.`)
sandbox.close()
process.exit(code === STOPPED ? 0 : 1)
