import { describe, expect, test } from "vitest"
import { orderFaults, play } from "./support/play.ts"
import { type Frame, recordings } from "./support/recordings.ts"

/** The thread that a frame itself names, read with no help from the adapters. */
const namedBy = (frame: Frame): string | undefined =>
  frame.params?.threadId ??
  frame.params?.thread?.id ??
  frame.agent_id ??
  frame.request?.agent_id ??
  frame.request?.input?.agent_id ??
  frame.task_id

test("a child that asks to use a tool gives items of the same shapes, whichever the provider", () => {
  const [codex, claude] = ["codex/v1-approval", "claude/permission"].map((wanted) => {
    const { adapter, frames } = recordings.find(({ name }) => name === wanted)!
    return play(adapter, frames)
      .items.slice(0, 4)
      .map(({ item }) => [item.kind, Object.keys(item)] as const)
  })
  expect(codex?.map(([kind]) => kind)).toEqual(["text", "tool_call", "request", "tool_result"])
  expect(claude).toEqual(codex)
})

describe.each(recordings)("$name", ({ adapter, frames, subagents: expected, mayAlsoList = [] }) => {
  const { events, tags, diagnostics, subagents } = play(adapter, frames)
  const ids = subagents.map(({ id }) => id)

  test("ends as labelled, in well-ordered events and with no diagnostic", () => {
    expect(diagnostics).toEqual([])
    expect(orderFaults(events)).toEqual([])
    expect(new Set(ids.filter((id) => !mayAlsoList.includes(id)))).toEqual(new Set(expected.map(({ id }) => id)))
    for (const { result, error, usage, ...fields } of expected) {
      const subagent = subagents.find(({ id }) => id === fields.id)
      const { exact, ...tokens } = usage
      expect(subagent).toMatchObject(fields)
      if (result !== undefined) expect(subagent?.result).toContain(result)
      if (error !== undefined) expect(subagent?.error).toContain(error)
      if (exact) expect(subagent?.usage).toMatchObject(tokens)
    }
  })

  test("`ended` already carries the outcome", () => {
    for (const { id, status, result, error } of subagents) {
      const ended = events.findLast(({ type, subagent }) => type === "ended" && subagent.id === id)
      expect(ended?.subagent).toMatchObject({ status, result, error })
    }
    for (const { subagent } of events.filter(({ type, subagent }) => type === "ended" && !subagent.inferred)) {
      if (subagent.status === "completed") expect(subagent.result).toBeTruthy()
      if (subagent.status === "failed") expect(subagent.error).toBeTruthy()
    }
  })

  test("a frame that comes twice makes no second event or item", () => {
    const doubled = play(
      adapter,
      frames.flatMap((frame) => [frame, frame]),
    )
    expect(doubled.events).toEqual(events)
    expect(doubled.items).toEqual(play(adapter, frames).items)
  })

  test("every frame is tagged with its owner, and requests are flagged", () => {
    const rootId = frames.map((frame) => frame.session_id ?? (frame.result ?? frame.params)?.thread?.id).find(Boolean)
    const shells = frames.filter(({ task_type }) => task_type === "local_bash").map(({ task_id }) => task_id)
    for (const [index, frame] of frames.entries()) {
      const tag = tags[index]!
      const where = `line ${index + 1}`
      const named = namedBy(frame)
      const isRequest = frame.type === "control_request" || ("method" in frame && "id" in frame)
      expect(tag.isRequest, where).toBe(isRequest)
      if (shells.includes(named)) {
        const ofChild = frames.some(({ task_id, owned_by_subagent }) => task_id === named && owned_by_subagent)
        expect(tag.owner, where).toBe(ofChild ? "child" : "root")
      } else if (named !== undefined && named !== rootId) {
        const isShown = play(adapter, frames.slice(0, index + 1)).subagents.some(({ id }) => id === named)
        expect(tag, where).toMatchObject(isShown ? { owner: "child", subagentId: named, rootId } : { owner: "foreign" })
      } else if (frame.parent_tool_use_id) {
        const spawned = subagents.find(({ spawnCallId }) => spawnCallId === frame.parent_tool_use_id)
        expect(tag, where).toMatchObject({ owner: "child", subagentId: spawned?.id, rootId })
      } else {
        const isRoots = named !== undefined || frame.session_id !== undefined || frame.type === "control_request"
        const owner = isRoots ? { owner: "root", rootId } : { owner: "connection", rootId: null }
        expect(tag, where).toMatchObject({ ...owner, subagentId: null })
      }
    }
  })
})
