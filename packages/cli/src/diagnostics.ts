import type { Rollcall } from "@agent-rollcall/core"
import { tellsOfMissingChild } from "@agent-rollcall/feed/internal/display"
import { warn } from "./terminal/output.ts"

const SHOWN = 20

/** Prints the first diagnostics as `label:line: message`. The returned function stops that, and counts the rest. */
export function printDiagnostics(rollcall: Rollcall, label: string, note = warn, fileNow = () => label): () => void {
  const counts = { ofChildren: 0, others: 0 }
  let hidden = 0
  const unsubscribe = rollcall.onDiagnostic(({ code, file, line, message }) => {
    if (code === "store_failed") return // The command ends with it.
    // A missing child is told of last, and must not be crowded out by a file's many damaged lines.
    if (++counts[tellsOfMissingChild(code) ? "ofChildren" : "others"] > SHOWN) hidden++
    else note(`${file ?? fileNow()}${line === null ? "" : `:${line}`}: ${message}`)
  })
  return () => {
    unsubscribe()
    if (hidden > 0) note(`${label}: ${hidden} more not shown, of ${counts.ofChildren + counts.others} diagnostics.`)
  }
}
