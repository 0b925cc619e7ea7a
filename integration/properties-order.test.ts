// What the conformance suite cannot check: it has one adapter, and knows a frame only by its signals.

import { createRollcall, type SubagentEvent } from "@agent-rollcall/core"
import { orderFaults, play } from "@agent-rollcall/testkit"
import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { check } from "./support/check.ts"
import { current, type Frame, older, recordings } from "./support/recordings.ts"

/** It has a key on the wire, and the adapter may make no signal of it. */
const mayBeSilent = ({ method, params, subtype, run_id, tool_use_id }: Frame): boolean =>
  method === undefined
    ? /^task_(started|updated|notification)$/.test(subtype) && Boolean(run_id ?? tool_use_id)
    : /^userMessage$|ReviewMode$/.test(params?.item?.type)

test.each([...current, ...older])("silent frames of $name may come again, and a shell may start late", (recording) => {
  const { adapter, frames } = recording
  const endOf = (given: ReadonlyArray<Frame>) =>
    new Set(
      play(adapter, given).subagents.map(
        ({ id, status, run, parentId, result, usage: { incompleteReason, ...usage } }) => ({
          id,
          status,
          run,
          parentId,
          ...(current.includes(recording) && { result, usage }),
        }),
      ),
    )
  const silent = frames.filter(mayBeSilent)
  const expected = endOf(frames)
  check(3, fc.tuple(...silent.map(() => fc.noBias(fc.nat(10_000)))), (places) => {
    const order = [...frames]
    for (const [index, frame] of silent.entries()) {
      const isMoved = frame.subtype === "task_started" && frame.task_type === "local_bash"
      if (isMoved) order.splice(order.indexOf(frame), 1)
      const earliest = order.indexOf(frame) + 1
      order.splice(earliest + (places[index]! % (order.length - earliest + 1)), 0, frame)
    }
    expect(endOf(order)).toEqual(expected)
  })
})

test("each of several interleaved connections ends as it would alone", () => {
  const names = recordings.map(({ name }) => name).filter((name) => !name.endsWith(".observer"))
  const turns = fc.infiniteStream(fc.noBias(fc.nat()))
  check(60, fc.tuple(fc.shuffledSubarray(names, { minLength: 2, maxLength: 4 }), turns), ([picked, whose]) => {
    const chosen = recordings.filter(({ name }) => picked.includes(name))
    const rollcall = createRollcall()
    const events: Array<SubagentEvent> = []
    rollcall.subscribe((event) => events.push(event))
    const feeds = chosen.map(({ adapter, frames }) => ({
      connection: rollcall.attach(adapter, { time: "wire" }),
      rest: [...frames],
    }))
    while (feeds.length > 0) {
      const index = whose.next().value % feeds.length
      const { connection, rest } = feeds[index]!
      connection.push(rest.shift())
      if (rest.length > 0) continue
      connection.end()
      feeds.splice(index, 1)
    }
    expect(orderFaults(events)).toEqual([])
    const alone = chosen.flatMap(({ adapter, frames }) => play(adapter, frames).subagents)
    expect(new Set(rollcall.list())).toEqual(new Set(alone))
  })
})
