/** A provider whose frames are signals: one, or a list of them. Stop is the request "stop", and so on. */
export const adapter = {
  name: "test",
  detect: () => false,
  open: () => ({
    translate(frame) {
      const signals = [frame].flat()
      return { threadId: signals[0]?.id ?? null, signals }
    },
  }),
  control: ({ request }) => ({
    stop: (thread) => request("stop", thread),
    stopTask: (task) => request("stopTask", task),
    send: (thread, text) => request("send", { ...thread, text }),
  }),
}

const run = { key: "t1", sorts: true }

export const root = (id = "root") => ({ type: "root", id })
/** With the run first, so that it makes one event. */
export const spawn = (id, parentId = "root") => [
  { type: "run", id, run },
  { type: "register", id, parentId },
]
export const report = (id, status = "completed", more = {}) => ({ type: "report", id, status, run, ...more })
export const call = (id, messageId, inputTokens) => ({
  type: "call",
  id,
  run,
  messageId,
  tokens: { inputTokens, cachedInputTokens: 0, outputTokens: 1 },
  exact: true,
})
export const turn = (id = "root") => ({ type: "run", id, run })
export const say = (id, itemId, text = itemId) => ({
  type: "output",
  id,
  run,
  item: { kind: "text", id: itemId, role: "assistant", text },
})
export const shell = (id, taskId, status = "running") => ({ type: "task", id, taskId, status, kind: "shell" })
