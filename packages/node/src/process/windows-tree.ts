// Ends a provider with all that it started, on Windows, which has no process groups. There a process keeps its parent's
// id after the parent has gone, and ids are soon given out again. So kinship is told by the times of birth too.

import { type ChildProcess, execFile, spawnSync } from "node:child_process"
import { systemProgram } from "./command.ts"

const TASKKILL = { windowsHide: true, timeout: 5000 } as const
const POWERSHELL = { windowsHide: true, timeout: 15_000 } as const

const taskkillOf = (pid: number) => [systemProgram("taskkill.exe"), ["/pid", String(pid), "/t", "/f"]] as const

/** Until Node has told of the exit it holds the process open, and its id is nobody else's. */
const isHeld = (child: ChildProcess): boolean => child.exitCode === null && child.signalCode === null

/** If taskkill is missing, refuses or hangs, the provider alone is ended, and the rest are its leftovers. */
export function endTree(child: ChildProcess, pid: number): void {
  if (isHeld(child)) execFile(...taskkillOf(pid), TASKKILL, (error) => error && child.kill())
}

/** For a host that exits, which would take a taskkill that it did not wait for with it. */
export function endTreeNow(child: ChildProcess, pid: number): void {
  if (isHeld(child) && spawnSync(...taskkillOf(pid), { ...TASKKILL, stdio: "ignore" }).status !== 0) child.kill()
}

/** The span in which an id was surely one process's, in milliseconds since 1970. */
export interface Lifetime {
  readonly pid: number
  readonly from: number
  readonly to: number
}

/** Windows counts tenths of a microsecond since 1601. */
const millisecondsOf = (fileTime: number): number => fileTime / 10_000 - 11_644_473_600_000

const LIST =
  "Get-CimInstance Win32_Process -Property ProcessId,ParentProcessId,CreationDate | Where-Object CreationDate | " +
  "ForEach-Object { $_.ProcessId, $_.ParentProcessId, $_.CreationDate.ToFileTimeUtc() -join ' ' }"

/** The descendants of a process that has exited, in what `LIST` printed. */
export function leftoversIn(listing: string, provider: Lifetime): Array<{ pid: number; fileTime: number }> {
  const others = new Set(
    Array.from(listing.matchAll(/^(\d+) (\d+) (\d+)\r?$/gm), ([, pid, parent, fileTime]) => ({
      pid: Number(pid),
      parent: Number(parent),
      fileTime: Number(fileTime),
    })),
  )
  const leftovers = []
  const parents = [provider]
  for (const { pid, from, to } of parents) {
    for (const other of others) {
      const born = millisecondsOf(other.fileTime)
      if (other.parent !== pid || born < from || born > to) continue
      others.delete(other)
      leftovers.push(other)
      parents.push({ pid: other.pid, from: born, to: Infinity })
    }
  }
  return leftovers
}

function powershell(script: string): Promise<string> {
  const program = systemProgram("WindowsPowerShell\\v1.0\\powershell.exe")
  return new Promise<string>((resolve) => {
    const args = ["-NoProfile", "-NonInteractive", "-Command", script]
    execFile(program, args, POWERSHELL, (error, stdout) => resolve(error ? "" : stdout)).stdin?.end()
  }).catch(() => "")
}

/** Ends what an exited provider left running. It never rejects: where PowerShell may not run, they live on. */
export async function endLeftovers(provider: Lifetime): Promise<void> {
  const leftovers = leftoversIn(await powershell(LIST), provider)
  if (leftovers.length === 0) return
  // The list's times are cut to microseconds, and a number rounds them.
  const latest = BigInt(Math.max(...leftovers.map(({ fileTime }) => fileTime))) + 100n
  // One may have exited since. Its handle keeps an id from being given out between the check and the kill.
  await powershell(
    `Get-Process -Id ${leftovers.map(({ pid }) => pid).join(",")} -ErrorAction SilentlyContinue | ` +
      `Where-Object { $_.Handle -and $_.StartTime.ToFileTimeUtc() -le ${latest} } | Stop-Process -Force`,
  )
}
