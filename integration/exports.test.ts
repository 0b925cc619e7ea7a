import { once } from "node:events"
import { readFileSync } from "node:fs"
import { createServer } from "node:http"
import { json } from "node:stream/consumers"
import { isOpen } from "@agent-rollcall/core"
import { exportAcp } from "@agent-rollcall/feed/acp"
import { exportAgUi } from "@agent-rollcall/feed/ag-ui"
import { eventSchema } from "@agent-rollcall/feed/json-schema"
import { exportOtel } from "@agent-rollcall/feed/otel"
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http"
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base"
import { Ajv2020 } from "ajv/dist/2020.js"
import { afterAll, describe, expect, it, vi } from "vitest"
import { RUN_FINISHED, RUN_STARTED, verifyAgUi } from "../packages/feed/test/exports/support.ts"
import { roundTrip, surviving } from "./exports/round-trip.ts"
import { streams } from "./exports/streams.ts"
import { sampleOf } from "../checks/long.ts"

const shipped = JSON.parse(readFileSync(new URL("../dist/feed/event.schema.json", import.meta.url), "utf8"))
const isEvent = new Ajv2020({ strict: true }).compile(shipped)

const received = []
const receiver = createServer(async (request, response) => {
  const { resourceSpans } = await json(request)
  received.push(...resourceSpans.flatMap(({ scopeSpans }) => scopeSpans).flatMap(({ spans }) => spans))
  response.end("{}")
})
await once(receiver.listen(0, "127.0.0.1"), "listening")
const otlp = new OTLPTraceExporter({ url: `http://127.0.0.1:${receiver.address().port}/v1/traces` })
// Spans leave only when a test flushes them.
const provider = new BasicTracerProvider({
  spanProcessors: [new BatchSpanProcessor(otlp, { scheduledDelayMillis: 1e9 })],
})

afterAll(async () => {
  await provider.shutdown()
  receiver.close()
})

const attribute = (span, name) => Object.values(span.attributes.find(({ key }) => key === name)?.value ?? {})[0]
const latestOf = (events) => [...new Map(events.map(({ subagent }) => [subagent.id, subagent])).values()]

describe.each(sampleOf(streams, 5))("$name", ({ events, subagents }) => {
  const half = Math.floor(events.length / 2)

  it.each(["one run", "a run for every other event", "a late start"])("passes AG-UI's verifier in %s", async (way) => {
    const out = [RUN_STARTED]
    const exporter = exportAgUi((event) => out.push(event))
    const finish = () => (exporter.suspend(), out.push(RUN_FINISHED))
    const start = () => (out.push(RUN_STARTED), exporter.resume())
    for (const [index, event] of events.slice(way === "a late start" ? half : 0).entries()) {
      const isBetweenRuns = way === "a run for every other event" && index % 2 === 1
      if (isBetweenRuns) finish()
      exporter.onEvent(event)
      if (isBetweenRuns) start()
    }
    const toldBefore = out.length
    finish()
    await verifyAgUi(out)
    if (way === "a late start") return
    const leftActive = out.slice(toldBefore, -1).map(({ metadata }) => metadata.rollcall.id)
    expect(new Set(leftActive)).toEqual(new Set(subagents.filter(({ status }) => isOpen(status)).map(({ id }) => id)))
    const told = latestOf(out.flatMap(({ metadata }) => (metadata ? [{ subagent: metadata.rollcall }] : [])))
    expect(told).toMatchObject(
      subagents.map(({ id, status, run, result, error }) => ({ id, status, run, result, error })),
    )
  })

  it("comes back through ACP as the same tree, after every event", () => {
    const { exporter, tree } = roundTrip()
    for (const [index, event] of events.entries()) {
      exporter.onEvent(event)
      expect(tree().map(surviving)).toEqual(latestOf(events.slice(0, index + 1)).map(surviving))
    }
  })

  it.each([0, half, events.length])("comes back through ACP from a view of %i events, and the rest at once", (seen) => {
    const { exporter, tree } = roundTrip()
    exporter.onView({ seq: events[seen - 1]?.seq ?? 0, subagents: latestOf(events.slice(0, seen)) })
    events.forEach(exporter.onEvent)
    expect(tree().map(surviving)).toEqual(subagents.map(surviving))
  })

  it("gives an ACP client that ignores _meta its parents, ends and results", () => {
    const { exporter, connection, tree } = roundTrip((text) => text.replace(`"_meta":{"rollcall"`, `"_meta":{"other"`))
    for (const { rootId } of subagents) connection.declareRoot(rootId)
    events.forEach(exporter.onEvent)
    const plain = ({ id, parentId, status, result }) => ({
      id,
      parentId,
      status: status === "waiting" ? "running" : status === "cancelled" ? "interrupted" : status,
      result: status === "completed" ? result : null,
    })
    expect(tree().map(plain)).toEqual(subagents.map(plain))
  })

  it.each(["held", "ended at once"])("sends its spans over OTLP, %s", async (way) => {
    const tracer = provider.getTracer("test")
    const startSpan = vi.spyOn(tracer, "startSpan")
    const exporter = exportOtel(tracer)
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] })
    for (const event of events) {
      exporter.onEvent(event)
      if (way === "ended at once") vi.advanceTimersByTime(5000)
    }
    exporter.close()
    const begun = startSpan.mock.calls.length
    startSpan.mockRestore()
    vi.useRealTimers()
    await provider.forceFlush()
    const spans = received.splice(0)

    expect(spans).toHaveLength(begun)
    for (const { id, parentId, status, usage } of subagents) {
      const own = spans.filter((span) => attribute(span, "gen_ai.agent.id") === id)
      const sum = (name) => own.reduce((total, span) => total + Number(attribute(span, `gen_ai.usage.${name}`) ?? 0), 0)
      expect(["input_tokens", "cache_read.input_tokens", "output_tokens"].map(sum)).toEqual([
        usage.inputTokens,
        usage.cachedInputTokens,
        usage.outputTokens,
      ])
      expect(attribute(own.at(-1), "rollcall.status")).toBe(status)
      const runs = own.filter(({ name }) => name === "invoke_agent")
      const open = events.filter(({ subagent }) => subagent.id === id && isOpen(subagent.status))
      if (way === "held") expect(runs).toHaveLength(new Set(open.map(({ subagent }) => subagent.run)).size)
      for (const span of runs) {
        const parent = spans.find(({ spanId, traceId }) => spanId === span.parentSpanId && traceId === span.traceId)
        expect(parent ? attribute(parent, "gen_ai.agent.id") : (span.parentSpanId ?? null)).toBe(parentId)
      }
    }
  })

  it("fits the JSON Schema", () => {
    expect(events.filter((event) => !isEvent(JSON.parse(JSON.stringify(event))))).toEqual([])
  })
})

it("passes on neither the app's data nor a folder, a summary or an earlier result", async () => {
  const { events } = streams.find((stream) => stream.events.some(({ type }) => type === "ended"))
  const own = { appData: "PRIVATE", cwd: "PRIVATE", outputFile: "PRIVATE", summary: "PRIVATE" }
  const out = []
  const exporters = [
    exportAgUi((event) => out.push(event)),
    exportAcp((update) => out.push(update)),
    exportOtel(provider.getTracer("test"), { content: true }),
  ]
  for (const { onEvent, close } of exporters) {
    for (const event of events) {
      onEvent({ ...event, subagent: { ...event.subagent, ...own, earlierRuns: [{ result: "PRIVATE" }] } })
    }
    close()
  }
  await provider.forceFlush()
  const spans = received.splice(0)
  expect(spans).not.toEqual([])
  expect(JSON.stringify([out, spans])).not.toContain("PRIVATE")
})

describe("the JSON Schema", () => {
  const event = streams.flatMap(({ events }) => events).find(({ type }) => type === "ended")
  const withRecord = (fields) => ({ ...event, subagent: { ...event.subagent, ...fields } })

  it("is the same as a file and as a module", () => expect(shipped).toEqual(eventSchema))

  it("requires of a record and its usage only what the first release had", () => {
    const record = `id parentId rootId provider origin status waitingOn cause inferred run name nickname role model prompt
      spawnCallId rootTurnId activity result error usage costUsd contextTokens steps toolCalls startedAt endedAt truncated`
    const usage = "inputTokens cachedInputTokens outputTokens complete incompleteReason"
    const only = (names, value) => Object.fromEntries(names.split(/\s+/).map((name) => [name, value[name]]))
    const subagent = { ...only(record, event.subagent), usage: only(usage, event.subagent.usage) }
    expect(isEvent({ ...event, subagent }) || isEvent.errors).toBe(true)
  })

  it("allows fields that are added later", () => {
    expect(isEvent({ ...withRecord({ later: 1, usage: { ...event.subagent.usage, later: 1 } }), later: 1 })).toBe(true)
  })

  it.each([
    ["an unknown type", { ...event, type: "paused" }],
    ["a seq that is text", { ...event, seq: "1" }],
    ["no id", withRecord({ id: undefined })],
    ["an unknown status", withRecord({ status: "done" })],
    ["negative tokens", withRecord({ usage: { ...event.subagent.usage, inputTokens: -1 } })],
    ["half of abandoned", { ...event, abandoned: { toolCalls: [] } }],
  ])("refuses %s", (_, wrong) => expect(isEvent(wrong)).toBe(false))
})
