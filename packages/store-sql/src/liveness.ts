// Whether a writer's process is known to be dead. In any doubt it is not, and its lease decides.

import { randomUUID } from "node:crypto"
import { readFileSync, readlinkSync } from "node:fs"
import { hostname, uptime } from "node:os"
import type { Writer } from "./tables.ts"

function orNull<A>(read: () => A): A | null {
  try {
    return read()
  } catch {
    return null
  }
}

/** The state and the start time of a process, where /proc tells them. */
function statOf(pid: number): { readonly state: string; readonly birth: string } | null {
  const stat = orNull(() => readFileSync(`/proc/${pid}/stat`, "utf8"))
  // The fields follow the command's name, which may itself hold spaces and brackets.
  const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ") ?? []
  const [state, birth] = [fields[0], fields[19]]
  return state === undefined || birth === undefined ? null : { state, birth }
}

function identifyMachine(): string {
  if (process.platform !== "linux") {
    const bootMinute = Math.round((Date.now() / 1000 - uptime()) / 60)
    return `${hostname()} ${bootMinute}`
  }
  const boot = orNull(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim())
  const [pids, time] = ["pid", "time"].map((kind) => orNull(() => readlinkSync(`/proc/self/ns/${kind}`)))
  const isOwnProc = orNull(() => readlinkSync("/proc/self")) === String(process.pid)
  // Start times are relative to the time namespace.
  return boot && pids && isOwnProc ? `${hostname()} ${boot} ${pids} ${time ?? ""}` : randomUUID()
}

export const newWriter = (): Writer => ({
  id: randomUUID(),
  machine: identifyMachine(),
  pid: process.pid,
  birth: statOf(process.pid)?.birth ?? "",
})

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return !(error instanceof Error && "code" in error && error.code === "ESRCH")
  }
}

export function isKnownDead(other: Writer, self: Writer): boolean {
  if (other.machine !== self.machine) return false
  const stat = statOf(other.pid)
  if (stat === null) return !exists(other.pid)
  const isZombie = stat.state === "Z" || stat.state === "X"
  return isZombie || (other.birth !== "" && other.birth !== stat.birth)
}
