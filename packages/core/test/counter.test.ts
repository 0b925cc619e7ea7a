import { describe, expect, test } from "vitest"
import { createRollcall } from "../src/index.ts"
import { register, report, run, setup, signalAdapter, tokens, total, working } from "./harness.ts"

const reading = (runKey, sum, last) => total("a", tokens(sum), { last: { tokens: tokens(last), runKey } })

/** Each run is a list of readings: the total, and its latest call. */
const framesOf = (runs) =>
  runs.flatMap((readings, index) => [
    run("a", `t${index}`),
    ...readings.map(([sum, last]) => reading(`t${index}`, sum, last)),
    report("a", "completed", { run: { key: `t${index}`, sorts: true } }),
  ])

const stamped = (frames) => frames.map((frame, index) => ({ ...frame, at: 1000 + index }))

function usageAfter(frames) {
  const { push, get } = setup()
  push(register("a"), ...frames)
  return get("a").usage
}

// oxfmt-ignore
const CASES = [
  ["only grows", [[[100, 100]], [[250, 150], [300, 50]]], 300, true],
  ["has readings missing", [[[100, 100]], [[900, 50]]], 900, true],
  ["starts again lower", [[[200, 200]], [[150, 150], [250, 100]]], 450, true],
  ["starts again higher", [[[200, 200]], [[300, 300]]], 500, true],
  ["starts again twice", [[[200, 200]], [[150, 150]], [[100, 100]]], 450, true],
  ["is cleared", [[[500, 500]], [[0, 0]], [[70, 70]]], 570, true],
  ["is rewound", [[[500, 500]], [[1100, 600]], [[570, 70], [650, 80]]], 1180, false],
  ["is rewound by less than the next call", [[[500, 500]], [[510, 10]], [[1100, 600]]], 1100, false],
  ["is rewound to its first reading", [[[500, 500]], [[1100, 600]], [[500, 500], [570, 70]]], 1170, false],
] as const

describe.each([
  ["with times", stamped],
  ["without times", (frames) => frames],
])("a counter %s", (_, timed) => {
  test.each(CASES)("that %s", (_, runs, inputTokens, complete) => {
    expect(usageAfter(timed(framesOf(runs)))).toMatchObject({ inputTokens, complete })
  })

  test.each(CASES)("that %s takes no repeat for a fall", (_, runs, inputTokens, complete) => {
    const frames = timed(framesOf(runs))
    const withRepeats = frames.flatMap((frame, index) => [
      frame,
      ...frames.slice(0, index + 1).filter(({ type }) => type === "total"),
    ])
    expect(usageAfter(withRepeats)).toMatchObject({ inputTokens, complete })
  })
})

test("a restart is counted whenever a snapshot is taken", () => {
  const frames = stamped(framesOf(CASES[4][1]))
  for (let cut = 0; cut < frames.length; cut++) {
    const before = setup()
    before.push(register("a"), ...frames.slice(0, cut))
    const rollcall = createRollcall()
    rollcall.restore(JSON.parse(JSON.stringify(before.rollcall.snapshot())))
    const connection = rollcall.attach(signalAdapter())
    for (const frame of frames.slice(cut)) connection.push(frame)
    expect(rollcall.get("a")?.usage).toMatchObject({ inputTokens: 450, complete: true })
  }
})

test("a total that names a wrong latest call is refused", () => {
  const { push, diagnostics } = working()
  push(total("a", tokens(5), { last: { tokens: tokens(-1), runKey: "t1" } }))
  expect(diagnostics).toMatchObject([{ message: expect.stringContaining("last.tokens.inputTokens") }])
})
