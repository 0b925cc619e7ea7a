import { ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api"
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base"
import * as conventions from "@opentelemetry/semantic-conventions/incubating"
import { afterEach, beforeEach, expect, it, vi } from "vitest"
import { exportOtel } from "../../src/exports/otel.ts"
import { COMPLETED, FAILED, IDLE, RUNNING, script, spent } from "./support.ts"

beforeEach(() => void vi.useFakeTimers({ now: 100_000 }))
afterEach(() => void vi.useRealTimers())

function setUp(options = {}) {
  const memory = new InMemorySpanExporter()
  const tracer = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(memory)] }).getTracer("test")
  const exporter = exportOtel(tracer, options)
  const spans = () => (exporter.close(), memory.getFinishedSpans())
  const lines = () =>
    spans().map(({ name, startTime, endTime, attributes }) =>
      [
        name,
        `${startTime[0]}-${endTime[0]}`,
        attributes["rollcall.status"],
        attributes["gen_ai.usage.input_tokens"] ?? 0,
      ].join(" "),
    )
  return { exporter, tracer, memory, change: script(exporter.onEvent), spans, lines }
}

it("gives each run its own times and tokens, also one that has no end", () => {
  const { change, lines } = setUp()
  change("a", { startedAt: 1 })
  change("a", { ...COMPLETED, usage: spent(10) })
  change("a", { ...RUNNING, run: 2, usage: spent(13) })
  change("a", { run: 3 })
  change("a", { ...COMPLETED, usage: spent(20) })
  expect(lines()).toEqual([
    "invoke_agent 0-2 completed 10",
    "invoke_agent 3-4 running 3",
    "invoke_agent 4-5 completed 7",
  ])
})

it("keeps a reopening, a correction and late usage on the span while it is held", () => {
  const { change, lines, memory } = setUp()
  for (const changes of [{}, IDLE, RUNNING]) change("a", changes)
  vi.advanceTimersByTime(9000)
  for (const changes of [IDLE, FAILED, { usage: spent(4) }]) change("a", changes)
  expect(memory.getFinishedSpans()).toEqual([])
  vi.advanceTimersByTime(5000)
  expect(memory.getFinishedSpans()).toHaveLength(1)
  expect(lines()).toEqual(["invoke_agent 1-4 failed 4"])
})

it("puts what comes after the hold on spans of its own, and counts nothing twice", () => {
  const { change, lines, spans } = setUp()
  change("a")
  change("a", { ...IDLE, usage: spent(10) })
  vi.advanceTimersByTime(5000)
  change("a", { ...COMPLETED, usage: spent(12) })
  change("a", { ...RUNNING, status: "waiting", waitingOn: "background", usage: spent(13) })
  expect(lines()).toEqual([
    "invoke_agent 1-2 completed 10",
    "rollcall.correction 3-3 completed 2",
    "invoke_agent 4-105 waiting 1",
  ])
  expect(spans()[1].parentSpanContext.spanId).toBe(spans()[0].spanContext().spanId)
})

it("nests under the app's context, and under a parent whose span has ended", () => {
  const { change, spans, tracer } = setUp({
    parent: (rootId) => (rootId === "root" ? trace.setSpan(ROOT_CONTEXT, turn) : undefined),
  })
  const turn = tracer.startSpan("turn")
  change("a")
  change("a", COMPLETED)
  vi.advanceTimersByTime(5000)
  change("b", { parentId: "a" })
  change("c", { rootId: "other" })
  const [a] = spans()
  expect(spans().map((span) => span.parentSpanContext?.spanId)).toEqual([
    turn.spanContext().spanId,
    a.spanContext().spanId,
    undefined,
  ])
})

it("does not count what was spent before it joined", () => {
  const { exporter, lines } = setUp()
  const change = script(() => {})
  exporter.onView({ seq: 1, subagents: [change("a", { startedAt: 1000, usage: spent(10) }).subagent] })
  exporter.onEvent(change("a", { ...COMPLETED, usage: spent(15) }))
  expect(lines()).toEqual(["invoke_agent 1-2 completed 5"])
})

it("marks waits, and ends the spans of a root that is forgotten", () => {
  const { change, exporter, memory } = setUp()
  for (const changes of [{}, { status: "waiting", waitingOn: "approval" }, RUNNING, COMPLETED]) change("a", changes)
  exporter.onForgotten("root")
  const events = memory
    .getFinishedSpans()[0]
    .events.map(({ name, time, attributes }) => [name, time[0], attributes["rollcall.wait.reason"]])
  expect(events).toEqual([
    ["rollcall.wait.start", 2, "approval"],
    ["rollcall.wait.end", 3, "approval"],
  ])
})

it.each([
  [FAILED, "failed"],
  [{ status: "interrupted", cause: "process_exited" }, "process_exited"],
  [{ status: "interrupted", cause: "reported" }, undefined],
])("gives %o the error type %s", (end, type) => {
  const { change, spans } = setUp()
  for (const changes of [{}, end]) change("a", changes)
  const [{ status, attributes }] = spans()
  expect([status.code, attributes["error.type"]]).toEqual([type ? SpanStatusCode.ERROR : SpanStatusCode.UNSET, type])
})

it.each([
  [{}, []],
  [{ names: true }, ["name", "role"]],
  [{ content: true, names: false }, ["error", "prompt", "result"]],
  [{ content: true }, ["error", "name", "prompt", "result", "role"]],
])("with %o shows of the provider's text only %o, under the conventions' names", (options, shown) => {
  const { change, spans } = setUp(options)
  const text = Object.fromEntries(
    ["name", "nickname", "role", "prompt", "activity"].map((name) => [name, `secret ${name}`]),
  )
  change("a", { ...text, model: "m", usage: { inputTokens: 2, cachedInputTokens: 1, outputTokens: 1 } })
  change("a", { ...FAILED, result: "secret result" })
  const [{ name, attributes, status, events }] = spans()
  expect([...new Set(JSON.stringify([name, attributes, status, events]).match(/(?<=secret )\w+/g))].sort()).toEqual(
    shown,
  )
  const known = Object.values(conventions)
  expect(Object.keys(attributes).filter((key) => !key.startsWith("rollcall.") && !known.includes(key))).toEqual([])
  expect(attributes[conventions.ATTR_GEN_AI_OPERATION_NAME]).toBe(conventions.GEN_AI_OPERATION_NAME_VALUE_INVOKE_AGENT)
})

it("gives each run its own reasoning, cache writes and dollars, and a late bill a span of its own", () => {
  const { change, spans } = setUp()
  const usage = (n) => ({ ...spent(100 * n), cacheWriteTokens: 10 * n, reasoningTokens: n })
  change("a")
  change("a", { ...COMPLETED, usage: usage(1), costUsd: 0.5, estimatedCostUsd: 0.25 })
  change("a", { ...RUNNING, run: 2 })
  change("a", { ...COMPLETED, usage: usage(3), estimatedCostUsd: null, unpricedModels: ["new"] })
  vi.advanceTimersByTime(5000)
  change("a", { costUsd: 2 })
  const names = [
    conventions.ATTR_GEN_AI_USAGE_CACHE_CREATION_INPUT_TOKENS,
    conventions.ATTR_GEN_AI_USAGE_REASONING_OUTPUT_TOKENS,
    ...["cost_usd", "estimated_cost_usd", "unpriced_models"].map((name) => `rollcall.${name}`),
  ]
  expect(spans().map(({ attributes }) => names.map((name) => attributes[name] ?? null))).toEqual([
    [10, 1, 0.5, 0.25, null],
    [20, 2, null, null, ["new"]],
    [null, null, 1.5, null, ["new"]],
  ])
})

it("refuses a hold that no timer can keep", () => {
  expect(() => setUp({ holdMs: Infinity })).toThrow("holdMs must be from 0")
})
