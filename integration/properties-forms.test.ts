// Text takes each adapter's `skim` shortcut, and a parsed frame never does. The two must agree.

import { createRollcall } from "@agent-rollcall/core"
import * as fc from "effect/FastCheck"
import { describe, expect, test } from "vitest"
import { check } from "./support/check.ts"
import { recordings } from "./support/recordings.ts"

function parse(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

describe.each([
  { name: "codex/v1-single", field: "delta" },
  { name: "claude/partial-messages", field: "partial_json" },
])("a delta of $name", ({ name, field }) => {
  const { adapter, frames } = recordings.find((recording) => recording.name === name)!
  const position = frames.findIndex((frame) => JSON.stringify(frame).includes(`"${field}":"`))
  const line = JSON.stringify(frames[position])
  const saying = (text: string) => JSON.stringify(frames[position], (key, value) => (key === field ? text : value))

  // Not the kit's `play`, which would parse the text first.
  function playWith(delta: unknown) {
    const rollcall = createRollcall()
    const told = { events: [], items: [], diagnostics: [] }
    rollcall.subscribe((event) => told.events.push(event))
    rollcall.onItem((item) => told.items.push(item))
    rollcall.onDiagnostic((diagnostic) => told.diagnostics.push(diagnostic))
    const connection = rollcall.attach(adapter, { time: "wire" })
    const tags = [...frames.slice(0, position), delta].map((frame) => connection.push(frame))
    connection.end()
    return { ...told, tags, subagents: rollcall.list() }
  }

  test("takes the shortcut", () => {
    const translator = adapter.open({ shared: new Map(), local: new Map() })
    for (const frame of frames.slice(0, position)) translator.translate(frame)
    const { threadId, signals, at } = translator.translate(frames[position])
    expect(translator.skim?.(line)).toEqual({ threadId, signals, at })
  })

  test("means the same as text when it is odd, and gives a diagnostic when it is torn", () => {
    const offset = fc.noBias(fc.nat(line.length))
    const scrap = fc.constantFrom("", '"', "\\", "\\u00", "\\u0041", "\t", "\0", " ", "}", ",", "0", "-", "é", "\ud800")
    const member = fc.constantFrom('"id":7', '"threadId":"x"', '"parent_tool_use_id":"x"', '"session_id":"x"', '"a":1')
    const odd = fc.oneof(
      fc.string({ unit: "binary" }).map(saying),
      fc.constantFrom(line, "x".repeat(5000), '"},"id":1,"x":{"y":"').map(saying),
      offset.map((end) => line.slice(0, end + 1)),
      offset.map((end) => line.slice(0, end) + line),
      fc.tuple(offset, fc.nat(2), scrap).map(([at, lost, put]) => line.slice(0, at) + put + line.slice(at + lost)),
      fc.tuple(offset, member).map(([from, put]) => line.slice(0, from) + line.slice(from).replace("}", `,${put}}`)),
    )
    check(400, odd, (text) => {
      const value = parse(text)
      const played = playWith(text)
      if (value !== undefined) expect(played).toEqual(playWith(value))
      else expect(played.diagnostics).toMatchObject([{ code: "invalid_json", line: position + 1 }])
    })
  })
})

describe.each([
  '{"method":"item/agentMessage/delta","params":{"threadId":"a","turnId":"t1","itemId":"m","delta":"Hi"},"emittedAtMs":1798174032273}',
  '{"method":"account/rateLimits/updated","params":{"rateLimits":{"limitId":"codex","primary":{"usedPercent":12.5,"resetsAt":17},"credits":null}},"emittedAtMs":1798174032287}',
])("after Codex's %s", (line) => {
  const { adapter } = recordings.find(({ name }) => name === "codex/v1-single")!

  test("a changed copy of it is skimmed only if that means the same as parsing it", () => {
    const translator = adapter.open({ shared: new Map(), local: new Map() })
    const scrap = fc.constantFrom("", '"', "\\", "{", "}", ",", ":", ".", "0", "7", "9999", "-", "x", '"threadId":"b",')
    const edit = fc.tuple(fc.noBias(fc.nat(line.length)), fc.nat(2), scrap)
    let skimmedCount = 0
    check(3000, edit, ([at, lost, put]) => {
      expect(translator.skim(line)).toBeDefined()
      const text = line.slice(0, at) + put + line.slice(at + lost)
      const skimmed = translator.skim(text)
      if (skimmed === undefined) return
      skimmedCount++
      expect(skimmed).toEqual(translator.translate(JSON.parse(text)))
    })
    expect(skimmedCount).toBeGreaterThan(10)
  })
})
