import { closeSync, openSync, writeFileSync } from "node:fs"

export interface LineFile {
  readonly write: (line: object) => void
  readonly close: () => void
  readonly isOpen: () => boolean
}

/** Each line is with the system before `write` returns, so a crash loses none. The first failure closes the file. */
export function openLineFile(path: string | URL, overwrite: boolean, onFailure: (error: unknown) => void): LineFile {
  let descriptor: number | undefined

  function close(): void {
    const open = descriptor
    descriptor = undefined
    if (open !== undefined) closeSync(open)
  }

  function attempt(action: () => void): void {
    try {
      action()
    } catch (error) {
      try {
        close()
      } catch {
        // The first failure is the one to tell.
      }
      onFailure(error)
    }
  }

  attempt(() => (descriptor = openSync(path, overwrite ? "w" : "wx", 0o600)))
  return {
    write: (line) => attempt(() => descriptor !== undefined && writeFileSync(descriptor, `${JSON.stringify(line)}\n`)),
    close: () => attempt(close),
    isOpen: () => descriptor !== undefined,
  }
}
