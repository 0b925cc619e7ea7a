// Frames written by hand, for what no recording shows.

export const rootStarted = (cliVersion = "0.177.3") => ({
  method: "thread/started",
  params: { thread: { id: "root", cliVersion } },
})

export const item = (phase: "started" | "completed", threadId: string, fields: object) => ({
  method: `item/${phase}`,
  params: { threadId, turnId: `${threadId}-turn`, item: fields },
})

export const spawned = (id: string) =>
  item("completed", "root", {
    type: "collabAgentToolCall",
    id: `spawn-${id}`,
    tool: "spawnAgent",
    receiverThreadIds: [id],
  })

export const turn = (phase: "started" | "completed", threadId: string) => ({
  method: `turn/${phase}`,
  params: { threadId, turn: { id: `${threadId}-turn`, status: phase === "started" ? "inProgress" : "completed" } },
})

const tokens = (inputTokens: number) => ({ inputTokens, outputTokens: inputTokens / 10 })

export const usage = (threadId: string, total: number, last: number) => ({
  method: "thread/tokenUsage/updated",
  params: { threadId, turnId: `${threadId}-turn`, tokenUsage: { total: tokens(total), last: tokens(last) } },
})
