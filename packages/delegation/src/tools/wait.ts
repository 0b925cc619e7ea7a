import { isOpen, type Rollcall } from "@agent-rollcall/core"
import type { Delegation } from "../api.ts"

interface WaitOptions {
  readonly waiterId: string
  readonly timeoutMs: number
  readonly signal: AbortSignal | undefined
}

function untilEnded(rollcall: Rollcall, ids: ReadonlyArray<string>, { timeoutMs, signal }: WaitOptions): Promise<void> {
  const open = new Set(ids.filter((id) => isOpen(rollcall.get(id)?.status ?? "unknown")))
  if (open.size === 0 || signal?.aborted) return Promise.resolve()
  return new Promise((resolve) => {
    const timer = setTimeout(finish, timeoutMs)
    const unsubscribe = rollcall.subscribe(({ type, subagent }) => {
      if (type === "ended" && open.delete(subagent.id) && open.size === 0) finish()
    })
    signal?.addEventListener("abort", finish)

    function finish(): void {
      clearTimeout(timer)
      unsubscribe()
      signal?.removeEventListener("abort", finish)
      resolve()
    }
  })
}

/** Only the delegation knows which end of an app's child is its last, and only the tree knows a provider's children. */
export async function waitForEnds(delegation: Delegation, ids: ReadonlyArray<string>, options: WaitOptions) {
  const { rollcall } = delegation
  const withOrigin = (origin: string) => ids.filter((id) => rollcall.get(id)?.origin === origin)
  await Promise.all([
    delegation.wait(withOrigin("app"), options),
    untilEnded(rollcall, withOrigin("provider"), options),
  ])
}
