// Which processes run, by `ps`, so that a test can show that none is left. Node has no way to list them.

import { execFileSync } from "node:child_process"

/** Zombies are left out: they have ended, and only wait for a parent to notice. */
const living = () =>
  execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .flatMap(([pid, parent, state]) => (state?.startsWith("Z") ? [] : [{ pid: Number(pid), parent: Number(parent) }]))

/** A process and all its descendants, parents first. */
export function processTree(top: number): Array<number> {
  const all = living()
  const tree = all.some(({ pid }) => pid === top) ? [top] : []
  for (const member of tree) tree.push(...all.filter(({ parent }) => parent === member).map(({ pid }) => pid))
  return tree
}

export const stillRunning = (pids: ReadonlyArray<number>): Array<number> =>
  living().flatMap(({ pid }) => (pids.includes(pid) ? [pid] : []))
