import { expect, it } from "vitest"
import { heardInRecordings } from "./heard.ts"
import { describeBoth } from "./majors.ts"

const heard = await heardInRecordings()

describeBoth(["adapter"], (major) => {
  const { Schema, nullish, shapeChecker, shapeHandler, skippedFrame, WireCount, WrongShape } = major

  it.each(["SubagentEvent", "ItemEvent"])("every %s of every recording goes through JSON and back", (name) => {
    const json = major.json(Schema.Array(major[name]))
    expect(heard[name].length).toBeGreaterThan(300)
    expect(Schema.decodeSync(json)(Schema.encodeSync(json)(heard[name]))).toEqual(heard[name])
  })

  it.each([{ status: "done" }, { steps: -1 }, { steps: 0.5 }, { startedAt: Number.NaN }, { name: undefined }])(
    "a record with %o is no Subagent",
    (change) => {
      const [{ subagent }] = heard.SubagentEvent
      expect([subagent, { ...subagent, ...change }].map((each) => Schema.is(major.Subagent)(each))).toEqual([
        true,
        false,
      ])
    },
  )

  const Frame = Schema.Struct({ id: Schema.String, usage: nullish(Schema.Struct({ tokens: WireCount })) })

  it.each([
    { id: "a", unknown: 1 },
    { id: "a", usage: null },
    { id: "a", usage: { tokens: 0 } },
  ])("a frame of the right shape is given back as it is: %j", (frame) => expect(shapeChecker(Frame)(frame)).toBe(frame))

  it.each([
    ["secret", "it cannot be this string."],
    [{}, "id is missing."],
    [{ id: ["secret"] }, "id cannot be this array."],
    [{ id: "a", usage: { tokens: -1 } }, "usage.tokens cannot be this number."],
    [{ id: "a", usage: { tokens: 1e13 } }, "usage.tokens cannot be this number."],
  ])("a wrong shape names its first field, and not its value: %j", (frame, problem) => {
    const handle = shapeHandler(Frame, ({ id }, prefix) => prefix + id)
    expect(handle({ id: "a" }, "the ")).toBe("the a")
    expect(handle(frame)).toBeInstanceOf(WrongShape)
    expect(skippedFrame("toy", handle(frame))).toEqual({
      signals: [],
      problem: `This toy frame is skipped: ${problem}`,
    })
  })

  it("a secret in a record's key is masked", () => {
    const check = shapeChecker(major.record(Schema.String, Schema.Number))
    expect(check({ "sk-Zx81kQp0Lm4Vb7Nc2Rt9Yw3Hd": "text" }).problem).toBe("[masked] cannot be this string.")
  })
})
