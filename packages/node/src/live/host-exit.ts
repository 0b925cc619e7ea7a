// A provider in a process group of its own would outlive its app, and work on where nobody sees it.

import { spawn } from "node:child_process"
import type { Socket } from "node:net"

const farewells = new Set<() => void>()
const sayFarewells = (): void => farewells.forEach((farewell) => farewell())

/**
 * An app that dies by a signal runs no more code, but its pipes close. A shell waits for that, since a second Node
 * would take 40 MB, and `process.execPath` may be the app itself. Gives the function that dismisses it.
 */
function postWatchdog(pid: number): () => void {
  const script = 'read _; kill -s TERM -- "-$1"'
  const shell = spawn("/bin/sh", ["-c", script, "rollcall-watchdog", String(pid)], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  })
  // With no shell, only an orderly exit is covered.
  shell.on("error", () => {}).unref()
  ;(shell.stdin as Socket | undefined)?.on("error", () => {}).unref()
  return () => void shell.kill("SIGKILL")
}

/** Ends the process group `pid` when this process ends, however it ends. Gives the function that calls this off. */
export function endWithHost(pid: number, terminate: () => void): () => void {
  // Windows ends an app's children with it.
  const dismiss = process.platform === "win32" ? undefined : postWatchdog(pid)
  const farewell = (): void => {
    terminate()
    dismiss?.()
  }
  if (farewells.size === 0) process.on("exit", sayFarewells)
  farewells.add(farewell)
  return () => {
    dismiss?.()
    farewells.delete(farewell)
    if (farewells.size === 0) process.off("exit", sayFarewells)
  }
}
