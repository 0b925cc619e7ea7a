// The state that an app-server would keep, behind a `request` function. Its lists come one entry to a page.

export interface FakeThread {
  parent: string | null
  status: "active" | "idle" | "notLoaded"
  /** Oldest first. */
  turns: Array<{ id: string; status: string; items?: Array<object> }>
}

export const working = (id: string, parent: string | null): FakeThread => ({
  parent,
  status: "active",
  turns: [{ id: `${id}-turn`, status: "inProgress" }],
})

export const finished = (id: string, parent: string | null, status: FakeThread["status"] = "idle"): FakeThread => ({
  parent,
  status,
  turns: [
    { id: `${id}-turn`, status: "completed", items: [{ type: "agentMessage", id: "m", text: `${id} is done.` }] },
  ],
})

export function fakeCodex(threads: Record<string, FakeThread>, refused: ReadonlyArray<string> = []) {
  const calls: Array<string> = []
  const view = (id: string) => ({ id, parentThreadId: threads[id].parent, status: { type: threads[id].status } })
  const isUnder = (id: string, top: string): boolean =>
    threads[id].parent === top || (threads[id].parent !== null && isUnder(threads[id].parent, top))

  function answer(method: string, { threadId, cursor = "0", ancestorThreadId, includeTurns }: Record<string, string>) {
    calls.push(`${method} ${threadId}`)
    if (refused.includes(method) || (threadId && !threads[threadId])) throw new Error(`No ${method} here.`)
    const page = (all: Array<unknown>) => ({
      data: all.slice(+cursor, +cursor + 1),
      nextCursor: +cursor + 1 < all.length ? String(+cursor + 1) : null,
    })
    const ids = Object.keys(threads)
    if (method === "thread/list") return page(ids.filter((id) => isUnder(id, ancestorThreadId)).map(view))
    if (method === "thread/loaded/list") return page(ids.filter((id) => threads[id].status !== "notLoaded"))
    if (method === "thread/turns/list") return page(threads[threadId].turns.toReversed())
    if (method !== "thread/read" && method !== "thread/resume") return {}
    return { thread: { ...view(threadId), turns: includeTurns ? threads[threadId].turns : [] } }
  }

  return { calls, answer: (method: string, params = {}) => structuredClone(answer(method, params)) }
}
