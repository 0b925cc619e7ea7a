// What tests must know of the system that they run on.

import { rmSync } from "node:fs"

export const isWindows = process.platform === "win32"

/** Whether a test can send a signal that is heard. On Windows, `kill` ends a process at once, whatever the signal. */
export const hasSignals = !isWindows

/** Whether a test can use `sh`, `bash`, `ps` and `mkfifo`. */
export const hasPosixTools = !isWindows

/** Windows deletes no open file, and a test's own libsql closes one only when it is collected. That one is left behind. */
export function removeDatabases(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true })
  } catch (error) {
    if (!isWindows) throw error
  }
}
