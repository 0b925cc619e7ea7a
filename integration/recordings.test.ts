// What holds for Codex and Claude, beyond the conformance suite.

import { play } from "@agent-rollcall/testkit"
import { describe, expect, test } from "vitest"
import { rootOf } from "./support/owners.ts"
import { recordings } from "./support/recordings.ts"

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

describe.each(recordings)("$name", ({ adapter, frames }) => {
  const { events, tags } = play(adapter, frames)

  test("a reported end has its result or its error", () => {
    for (const { subagent } of events.filter(({ type, subagent }) => type === "ended" && !subagent.inferred)) {
      if (subagent.status === "completed") expect(subagent.result).toBeTruthy()
      if (subagent.status === "failed") expect(subagent.error).toBeTruthy()
    }
  })

  test("every tag has its root, and requests are flagged", () => {
    const rootId = rootOf(frames)
    for (const [index, frame] of frames.entries()) {
      const tag = tags[index]!
      expect(tag, `line ${index + 1}`).toMatchObject({
        rootId: tag.owner === "root" || tag.owner === "child" ? rootId : null,
        isRequest: frame.type === "control_request" || ("method" in frame && "id" in frame),
      })
    }
  })
})
