// The two ways in which providers pair a request with its response: JSON-RPC's `id`, and a `request_id`.

import { isRecord } from "@agent-rollcall/core/adapter"

export function requestIdOf(frame: unknown): unknown {
  if (!isRecord(frame)) return undefined
  if ("method" in frame) return frame.id
  return "request" in frame ? frame.request_id : undefined
}

const isRpcResponse = (frame: object): boolean => !("method" in frame) && ("result" in frame || "error" in frame)

/** The id of the request that this frame answers. */
export function answeredIdOf(frame: unknown): unknown {
  if (!isRecord(frame)) return undefined
  if (isRecord(frame.response)) return frame.response.request_id
  return isRpcResponse(frame) ? frame.id : undefined
}

export function withAnsweredId(frame: unknown, id: unknown): unknown {
  if (!isRecord(frame)) return frame
  return isRecord(frame.response) ? { ...frame, response: { ...frame.response, request_id: id } } : { ...frame, id }
}

/** What a person would call this frame. */
export function nameOf(frame: unknown): string {
  if (!isRecord(frame)) return "a line of text"
  const answered = answeredIdOf(frame)
  if (answered !== undefined) return `the answer to ${JSON.stringify(answered)}`
  const name = frame.method ?? (isRecord(frame.request) ? frame.request.subtype : frame.type)
  return typeof name === "string" ? JSON.stringify(name) : "a frame"
}
