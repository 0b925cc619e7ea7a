// Tells the control half whether a notification came while it waited for a response.

import type { Context } from "./context.ts"

type Topic = "status" | "usage"

export const noteHeard = ({ local }: Context, topic: Topic, threadId: string): void =>
  local.delete(`watch:${topic}:${threadId}`)

/** Returns a function that says whether the thread has told of the topic since. */
export function watch({ local }: Context, topic: Topic, threadId: string): () => boolean {
  const key = `watch:${topic}:${threadId}`
  const mark = local.get(key) ?? crypto.randomUUID()
  local.set(key, mark)
  return () => local.get(key) !== mark
}
