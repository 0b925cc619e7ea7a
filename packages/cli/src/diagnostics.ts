import type { Rollcall } from "@agent-rollcall/core"
import { warn } from "./terminal/output.ts"

const SHOWN = 20

/** Prints the first diagnostics as `label:line: message`. The returned function stops that, and counts the rest. */
export function printDiagnostics(rollcall: Rollcall, label: string, note = warn, fileNow = () => label): () => void {
  let count = 0
  const unsubscribe = rollcall.onDiagnostic(({ code, file, line, message }) => {
    if (code === "store_failed") return // The command ends with it.
    if (++count <= SHOWN) note(`${file ?? fileNow()}${line === null ? "" : `:${line}`}: ${message}`)
  })
  return () => {
    unsubscribe()
    if (count > SHOWN) note(`${label}: ${count - SHOWN} more not shown, of ${count} diagnostics.`)
  }
}
