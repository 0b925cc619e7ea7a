// On Windows, npm and the commands that it installs are batch files, which Node's own `spawn` does not start.

import { once } from "node:events"
import spawn from "cross-spawn"

/** Runs a program and gives its stdout. A failure carries both streams, since tsc and npm each use a different one. */
export async function run(
  program: string,
  args: ReadonlyArray<string>,
  cwd: string,
  timeout = 600_000,
): Promise<string> {
  const child = spawn(program, args, { cwd, stdio: ["ignore", "pipe", "pipe"] })
  const output = { stdout: "", stderr: "" }
  for (const name of ["stdout", "stderr"] as const) {
    child[name]?.setEncoding("utf8").on("data", (text: string) => (output[name] += text))
  }
  const deadline = setTimeout(() => {
    child.kill()
    // What the program started may live on, and hold these open.
    child.stdout?.destroy()
    child.stderr?.destroy()
  }, timeout)
  const end = await once(child, "close").then(
    ([code, signal]) => code ?? signal,
    (error) => error.code,
  )
  clearTimeout(deadline)
  if (end === 0 && !child.killed) return output.stdout
  const how = child.killed ? `did not end within ${timeout / 1000} s` : `failed (${end})`
  throw new Error(`${[program, ...args].join(" ")} ${how} in ${cwd}\n${output.stdout}${output.stderr}`)
}

/** Runs a program on this terminal, and tells whether it succeeded. */
export function runAloud(program: string, args: ReadonlyArray<string>, cwd: string, env = process.env): boolean {
  const { error, status } = spawn.sync(program, args, { cwd, env, stdio: "inherit" })
  if (error) throw error
  return status === 0
}
