export const isWindows = process.platform === "win32"

/** Whether a test can send a signal that is heard. On Windows, `kill` ends a process at once, whatever the signal. */
export const hasSignals = !isWindows

/** Whether a test can use `sh`, `bash`, `ps` and `mkfifo`. */
export const hasPosixTools = !isWindows
