export const init = (uuid = "turn-1") => ({ type: "system", subtype: "init", uuid })
export const result = (text = "done", more = {}) => ({ type: "result", result: text, ...more })

export const started = (id: string, more = {}) => ({
  type: "system",
  subtype: "task_started",
  task_id: id,
  run_id: `${id}-1`,
  task_type: "local_agent",
  is_backgrounded: true,
  ...more,
})

export const ended = (id: string, status = "completed", summary = "found") => ({
  type: "system",
  subtype: "task_notification",
  task_id: id,
  run_id: `${id}-1`,
  status,
  summary,
})

export const list = (...tasks: Array<object>) => ({ type: "system", subtype: "background_tasks_changed", tasks })

export const asks = (request: object) => ({ type: "control_request", request_id: "r1", request })
