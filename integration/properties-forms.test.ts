// Text takes each adapter's `skim` shortcut, and a parsed frame never does. The two must agree.

import * as fc from "effect/FastCheck"
import { describe, expect, test } from "vitest"
import { check } from "./support/check.ts"
import { play } from "./support/play.ts"
import { current, recordings } from "./support/recordings.ts"

test.each(current)("text, bytes and parsed frames of $name mean the same", ({ adapter, frames }) => {
  const lines = frames.map((frame) => JSON.stringify(frame))
  const bytes = lines.map((line) => new TextEncoder().encode(line))
  const parsed = play(adapter, frames)
  expect(play(adapter, lines)).toEqual(parsed)
  expect(play(adapter, bytes)).toEqual(parsed)
})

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
  const playWith = (delta: unknown) => play(adapter, [...frames.slice(0, position), delta])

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
