import { expect, test } from "vitest"
import { createRollcall } from "../src/index.ts"
import {
  ask,
  call,
  idle,
  register,
  report,
  run,
  setup,
  signalAdapter,
  tokens,
  toolCall,
  total,
  working,
} from "./harness.ts"
import { isLong } from "../../../checks/long.ts"

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n))

test.each([{ textBytes: 0 }, { graceMs: -1 }, { lineBytes: 1.5 }, { pendingThreads: "9" }, { grace: 1 }])(
  "%j is refused by name",
  (limits) => expect(() => createRollcall({ limits })).toThrow(Object.keys(limits)[0]),
)

test("lineBytes counts bytes, in text and in binary frames", () => {
  const text = JSON.stringify(register("ééé"))
  for (const frame of [text, Buffer.from(text)]) {
    const [fits, over] = [0, 1].map((less) => setup({ limits: { lineBytes: Buffer.byteLength(text) - less } }))
    expect([fits.push(frame).owner, fits.codes()]).toEqual(["child", []])
    expect([over.push(frame).owner, over.codes()]).toEqual(["connection", ["line_too_long"]])
  }
})

test("pendingThreads drops the oldest, with a diagnostic", () => {
  const { push, rollcall, diagnostics } = setup({ limits: { pendingThreads: 2 } })
  push(report("a"), report("b"), report("c"))
  expect(diagnostics).toMatchObject([{ code: "pending_dropped", message: expect.stringContaining('"a"') }])
  push(register("a"), register("b"), register("c"))
  expect(rollcall.list().map(({ status }) => status)).toEqual(["pending", "completed", "completed"])
})

test("textBytes cuts between characters, and marks the field", () => {
  const { push, get } = working({ limits: { textBytes: 20 } })
  push(register("a", "root", { name: "n".repeat(20) }), report("a", "completed", { result: "😀".repeat(6) }))
  expect(get("a")).toMatchObject({ name: "n".repeat(20), result: "😀😀… [cut]", truncated: ["result"] })
})

test("graceMs sets the grace", () => {
  const { push, clock, get } = working({ limits: { graceMs: 5 } })
  push(idle("a"))
  clock.advance(5)
  expect(get("a").status).toBe("completed")
})

test("rememberedIds keeps the state from growing with frames", () => {
  const { push, rollcall, get } = setup({ limits: { rememberedIds: 4, earlierRuns: 2 } })
  const sizeAfter = (first, count) => {
    for (const n of times(count, (offset) => first + offset)) {
      push(register("a"), run("a", `t${n}`), toolCall("a", `c${n}`), ask("a", `r${n}`), call("a", `m${n}`, tokens(1)))
    }
    return JSON.stringify(rollcall.snapshot()).length
  }
  const early = sizeAfter(1000, 100)
  expect(sizeAfter(2000, 900)).toBeLessThan(early + 20)
  expect(get("a")).toMatchObject({ run: 1000, usage: { inputTokens: 1000 } })
})

test("a call that is repeated after its id was forgotten is not counted again", () => {
  const { push, get } = working({ limits: { rememberedIds: 2 } })
  const calls = times(5, (n) => call("a", `m${n}`, tokens(10), { at: 2000 + n }))
  push(...calls, ...calls)
  expect(get("a").usage.inputTokens).toBe(50)
})

test("adapterMemory drops what has long gone unused", () => {
  let memory
  const open = ({ shared }) => void (memory = shared)
  createRollcall({ limits: { adapterMemory: 10 } }).attach({ ...signalAdapter(), open })
  memory.set("used", "kept")
  for (const key of times(100, String)) memory.set(key, memory.get("used"))
  expect(["used", "0", "99"].map((key) => memory.get(key))).toEqual(["kept", undefined, "kept"])
})

const breadth = isLong ? 100_000 : 10_000
const chain = times(10_000, (n) => register(`c${n}`, n === 0 ? "root" : `c${n - 1}`))

test.each([
  [`${breadth} children`, [chain[0], ...times(breadth - 1, (n) => register(`d${n}`, "c0"))]],
  ["a depth of 10,000", chain],
  ["a depth of 10,000, registered in reverse", chain.toReversed()],
])("%s can be summed, awaited, saved and forgotten", async (_, registrations) => {
  const { push, rollcall, codes } = setup()
  for (const frame of registrations) push(frame)
  const waiting = rollcall.settled("c0")
  for (const { id } of registrations) push([total(id, tokens(1)), report(id)])
  expect((await waiting).length).toBe(registrations.length)
  expect(codes()).toEqual([])
  const restored = createRollcall()
  restored.restore(rollcall.snapshot())
  expect(restored.subtreeUsage("root")).toMatchObject({ inputTokens: registrations.length, complete: true })
  expect([restored.forget("root"), restored.list()]).toEqual([true, []])
})
