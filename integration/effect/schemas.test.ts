import * as JSONSchema from "effect/JSONSchema"
import { expect, it } from "vitest"
import { heardInRecordings } from "./heard.ts"
import { describeBoth } from "./majors.ts"

const heard = await heardInRecordings()

/** A record as the first release made it. */
const STORED = {
  id: "a",
  parentId: null,
  rootId: "root",
  provider: "codex",
  origin: "provider",
  status: "completed",
  waitingOn: null,
  cause: "reported",
  inferred: false,
  run: 1,
  name: "alpha",
  nickname: null,
  role: null,
  model: "gpt-5",
  prompt: "Look.",
  spawnCallId: "call-1",
  rootTurnId: "t1",
  activity: null,
  result: "Done.",
  error: null,
  usage: { inputTokens: 10, cachedInputTokens: 0, outputTokens: 2, complete: true, incompleteReason: null },
  costUsd: null,
  contextTokens: 12,
  steps: 1,
  toolCalls: 0,
  startedAt: 1000,
  endedAt: 2000,
  truncated: [],
}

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

  it("a record that the first release stored decodes with blanks for the later fields, and encodes again", () => {
    const json = major.json(major.SubagentEvent)
    const stored = { seq: 1, type: "ended", at: 2000, subagent: STORED }
    const decoded = Schema.decodeSync(json)(JSON.stringify(stored))
    const blanks = { earlierRuns: [], can: { stop: false, send: false }, unpricedModels: [] }
    const nulls = Object.fromEntries(Object.keys(heard.SubagentEvent[0].subagent).map((field) => [field, null]))
    expect(decoded).toStrictEqual({ ...stored, subagent: { ...nulls, ...blanks, ...STORED } })
    expect(Schema.decodeUnknownSync(major.Subagent)(STORED)).toStrictEqual(decoded.subagent)
    expect(JSON.parse(Schema.encodeSync(json)(decoded))).toStrictEqual(decoded)
    expect(() => Schema.decodeUnknownSync(major.Subagent)({ ...STORED, cwd: 1 })).toThrow(/cwd/)
  })

  it.runIf(major.version === 3)("Subagent is still a struct, from which an app derives its own Schemas", () => {
    const { Subagent } = major
    const decode = (schema, value) => Schema.decodeUnknownSync(schema)(value)
    expect(decode(Schema.partial(Subagent), { name: "alpha" })).toEqual({ name: "alpha" })
    expect(decode(Subagent.pipe(Schema.pick("id")), STORED)).toEqual({ id: "a" })
    const Pinned = Schema.extend(Subagent, Schema.Struct({ isPinned: Schema.Boolean }))
    expect(decode(Pinned, { ...STORED, isPinned: true })).toMatchObject({ isPinned: true, cwd: null })
    expect(JSONSchema.make(Subagent).required).toEqual(Object.keys(STORED))
  })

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
