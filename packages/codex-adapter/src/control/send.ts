// A message for a child. Only multi-agent version 1 takes one.

import { type ControlContext, messageOf, type ThreadRef } from "@agent-rollcall/core/adapter"
import { isOfVersion2 } from "../threads.ts"
import { isFailing } from "../turns.ts"
import { fetchThread, resumeThread, unlessRefused } from "./ask.ts"

const OF_VERSION_2 = "Codex takes none for a subagent of multi-agent version 2. Ask the root to pass it on."

const FAILING_POLL_MS = 10
const FAILING_WAIT_MS = 5000

/** A message that joins a turn between its fatal `error` and its `turn/completed` is never answered. */
async function untilFailed(context: ControlContext, id: string): Promise<void> {
  for (let waited = 0; waited < FAILING_WAIT_MS && isFailing(context, id); waited += FAILING_POLL_MS) {
    await new Promise<void>((resolve) => context.clock.after(FAILING_POLL_MS, resolve, { keepAlive: true }))
  }
}

async function deliver(context: ControlContext, { id: threadId, runKey, mayBeOpen }: ThreadRef, text: string) {
  const { request } = context
  const input = [{ type: "text", text }]
  if (mayBeOpen && runKey !== null) {
    const steering = request("turn/steer", { threadId, expectedTurnId: runKey, input })
    if (await steering.then(() => true, unlessRefused)) return
  }
  const thread = await fetchThread(request, threadId)
  if (isOfVersion2(thread)) throw new Error(OF_VERSION_2)
  if (thread.status?.type === "notLoaded") await resumeThread(request, threadId)
  await untilFailed(context, threadId)
  // If a turn has begun meanwhile, this steers it.
  const start = () => request("turn/start", { threadId, input })
  await start().catch(async (error) => {
    // Its parent has just closed it.
    if (!/thread not found/.test(messageOf(error))) throw error
    await resumeThread(request, threadId)
    await start()
  })
}

/** Messages for one child arrive in the order in which they were sent. */
export function openSender(context: ControlContext): (child: ThreadRef, text: string) => Promise<void> {
  const latest = new Map<string, Promise<void>>()
  return (child, text) => {
    const send = () => deliver(context, child, text)
    const sending = latest.get(child.id)?.then(send, send) ?? send()
    latest.set(child.id, sending)
    return sending.finally(() => latest.get(child.id) === sending && latest.delete(child.id))
  }
}
