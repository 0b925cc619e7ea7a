// A place to run a real agent: a temporary home, and a network that has only loopback, with a scripted model on it.

import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { type ChatModelOptions, type Scripts, startChatModel } from "./chat-model.ts"
import { LOOPBACK, relay } from "./relay.ts"

export const SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"

const UNSHARE = ["-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
const INSIDE = fileURLToPath(new URL("sandbox-inside.ts", import.meta.url))

const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`

/** Makes the namespace, where the system can, and gives the words that run a command in it. */
async function isolate(home: string, modelPort: number, serverPort: number) {
  const env = { PATH: SYSTEM_PATH }
  if (spawnSync("unshare", [...UNSHARE, "true"], { env }).status !== 0) {
    console.warn("No network namespace can be made here, so only its settings keep the agent offline.")
    return undefined
  }
  const inside = [process.execPath, "--import", "tsx", INSIDE, home, String(modelPort), String(serverPort)]
  const holder = spawn("unshare", [...UNSHARE, ...inside], {
    cwd: dirname(INSIDE),
    env,
    stdio: ["pipe", "pipe", "inherit"],
  })
  const exited = once(holder, "exit")
  const isReady = await Promise.race([once(holder.stdout, "data").then(() => true), exited.then(() => false)])
  if (!isReady) throw new Error("The sandbox's relay exited before it listened.")
  return {
    enter: ["nsenter", `--target=${holder.pid}`, "--user", "--net", "--preserve-credentials"],
    async close(): Promise<void> {
      holder.stdin.end()
      await exited
    },
  }
}

export async function startSandbox(scripts: Scripts, options?: ChatModelOptions) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "rollcall-")))
  const cwd = join(home, "project")
  mkdirSync(cwd)
  const model = await startChatModel(scripts, options)
  const outward = await relay({ path: join(home, "model.sock") }, { ...LOOPBACK, port: model.port })
  const inward = await relay(LOOPBACK, { path: join(home, "server.sock") })
  const namespace = await isolate(home, model.port, inward.port)
  if (namespace === undefined) inward.close()
  let launchers = 0

  function write(path: string, text: string, mode = 0o644): string {
    const file = join(home, path)
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, text, { mode })
    return file
  }

  return {
    model,
    home,
    cwd,
    /** The whole environment that an agent starts from. */
    env: { PATH: SYSTEM_PATH, HOME: home, TMPDIR: home },
    /** A server that listens on this port of loopback inside is reached on the same port outside. */
    serverPort: inward.port,
    /** Writes a file under the home, and gives its full path. */
    write,
    /** The path of a program that becomes `command` in the namespace, with its own arguments, stdio and process id. */
    launcher: (...command: ReadonlyArray<string>): string =>
      write(
        `launchers/${++launchers}`,
        `#!/bin/sh\nexec ${[...(namespace?.enter ?? []), ...command].map(quoted).join(" ")} "$@"\n`,
        0o755,
      ),
    /** End the agents first. */
    async close(): Promise<void> {
      await namespace?.close()
      for (const each of [inward, outward, model]) each.close()
      rmSync(home, { recursive: true, force: true, maxRetries: 5 })
    },
  }
}

export type Sandbox = Awaited<ReturnType<typeof startSandbox>>
