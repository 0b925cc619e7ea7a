import { createRollcall } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { isSavedPath } from "@agent-rollcall/node/internal"
import { stat } from "node:fs/promises"
import { STDIN } from "../input.ts"
import type { Reading } from "./input.ts"

/** Whether a replay would get anything from `path`. It reads in silence, and only as far as the first subagent. */
export async function mayBeRead(path: string, reading: Reading & { readonly follow: boolean }): Promise<boolean> {
  if (path === STDIN) return true
  if (reading.follow) return isSavedPath(path, reading)
  const stats = await stat(path).catch(() => null)
  if (stats === null) return false
  // A pipe can be read only once.
  if (!stats.isFile() && !stats.isDirectory()) return true

  const { adapters, provider, filters } = reading
  const aside = createRollcall()
  const found = new AbortController()
  aside.subscribe(() => found.abort())
  try {
    await replayPath(aside, path, { ...filters, adapters, provider, signal: found.signal })
    return true
  } catch {
    return found.signal.aborted
  } finally {
    aside.close()
  }
}
