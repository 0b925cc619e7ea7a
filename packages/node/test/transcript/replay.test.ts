import { gzipSync } from "node:zlib"
import { describe, expect, test } from "vitest"
import { createRollcall } from "@agent-rollcall/core"
import { replay, UnreadableInput } from "../../src/index.ts"

/** A provider whose frames carry their signals as they are. */
const adapterNamed = (name) => ({
  name,
  detect: (frame) => frame.from === name,
  open: () => ({
    translate: ({ signals = [] }) => ({ threadId: signals[0]?.id ?? null, signals }),
    sent: ({ signals = [] }) => signals,
  }),
})
const adapters = [adapterNamed("one"), adapterNamed("two")]

const hello = { from: "two" }
const spawn = (id) => ({
  signals: [
    { type: "root", id: "root" },
    { type: "register", id, parentId: "root" },
    { type: "active", id },
  ],
})
const done = (id) => ({ signals: [{ type: "report", id, status: "completed" }] })
const inbound = (frame) => ({ type: "emit_inbound", frame })
const jsonl = (...lines) => lines.map((line) => (typeof line === "string" ? line : JSON.stringify(line))).join("\n")

async function* byteByByte(bytes) {
  for (const byte of bytes) yield Uint8Array.of(byte)
}

async function run(source, { limits, ...options } = {}) {
  const rollcall = createRollcall({ limits })
  const diagnostics = []
  rollcall.onDiagnostic(({ code, line }) => diagnostics.push([line, code]))
  const summary = await replay(rollcall, source, { adapters, ...options })
  const states = rollcall.list().map(({ id, status, cause }) => [id, status, cause])
  return { summary, states, diagnostics }
}

test("lines before the one that shows the provider still count", async () => {
  expect(await run(jsonl(spawn("a"), "{torn", "", hello, done("a")))).toEqual({
    summary: { provider: "two", lines: 4 },
    states: [["a", "completed", "reported"]],
    diagnostics: [[2, "invalid_json"]],
  })
})

test("the end of the input loses the connection, unless it is kept open", async () => {
  const text = jsonl(hello, spawn("a"))
  expect((await run(text)).states).toEqual([["a", "unknown", "connection_lost"]])
  expect((await run(text, { keepOpen: true })).states).toEqual([["a", "running", null]])
})

test("a source that fails leaves no child running", async () => {
  async function* failing() {
    yield jsonl(hello, spawn("a"), "")
    throw new Error("disk gone")
  }
  const rollcall = createRollcall()
  await expect(replay(rollcall, failing(), { adapters })).rejects.toThrow("disk gone")
  expect(rollcall.get("a").status).toBe("unknown")
})

test("a given provider needs no telling frame", async () => {
  expect((await run(jsonl(spawn("a")), { provider: "one" })).summary.provider).toBe("one")
})

test("a line past the limit is skipped with a diagnostic", async () => {
  const long = { padding: "x".repeat(400) }
  const { states, diagnostics } = await run(jsonl(long, hello, spawn("a"), long, done("a")), {
    limits: { lineBytes: 300 },
  })
  expect(states).toEqual([["a", "completed", "reported"]])
  expect(diagnostics).toEqual([
    [1, "line_too_long"],
    [4, "line_too_long"],
  ])
})

test("another provider's frames are pointed out once", async () => {
  expect((await run(jsonl(hello, { from: "one" }, { from: "one" }))).diagnostics).toEqual([[2, "invalid_frame"]])
})

describe("T3 Code's envelope", () => {
  const start = { type: "transcript_start" }

  test("an exit interrupts open children, and later frames are a new process", async () => {
    const text = jsonl(start, inbound(hello), inbound(spawn("a")), { type: "runtime_exit" }, inbound(spawn("b")))
    expect(await run(text, { keepOpen: true })).toMatchObject({
      states: [
        ["a", "interrupted", "process_exited"],
        ["b", "running", null],
      ],
      diagnostics: [],
    })
  })

  test("an outbound frame is taken as sent", async () => {
    const ask = inbound({ signals: [{ type: "wait", id: "a", requestId: "1", reason: "approval" }] })
    const answer = { type: "expect_outbound", frame: { signals: [{ type: "unwait", id: "a", requestId: "1" }] } }
    const asked = jsonl(inbound(hello), inbound(spawn("a")), ask)
    expect((await run(asked, { keepOpen: true })).states).toEqual([["a", "waiting", null]])
    expect((await run(jsonl(asked, answer), { keepOpen: true })).states).toEqual([["a", "running", null]])
  })

  test("bad entries give diagnostics, and the rest counts", async () => {
    const text = jsonl(start, inbound(hello), '{"type":"emit_in', inbound(7), inbound(spawn("a")), inbound(done("a")))
    expect(await run(text)).toMatchObject({
      states: [["a", "completed", "reported"]],
      diagnostics: [
        [3, "invalid_json"],
        [4, "invalid_frame"],
      ],
    })
  })

  test("it may follow bare frames", async () => {
    expect((await run(jsonl(hello, spawn("a"), inbound(done("a"))))).states).toEqual([["a", "completed", "reported"]])
  })
})

test("gzip of UTF-16 may arrive a byte at a time", async () => {
  const text = jsonl(hello, spawn("é😀"), done("é😀"))
  const utf16 = Buffer.from(text, "utf16le")
  expect(await run(byteByByte(gzipSync(utf16)))).toEqual(await run(text))
  expect(await run(byteByByte(utf16))).toEqual(await run(text))
})

describe("refusals", () => {
  const text = jsonl(hello, spawn("a"))

  test.each([
    ["nothing", "", "empty", /empty/],
    ["blank lines", "\ufeff\n \r\n", "empty", /empty/],
    ["prose", "[INFO] hello\nworld", "unrecognised", /No line is a JSON object/],
    ["other JSON", '{"a":1}', "unrecognised", /from one or two/],
    ["a binary file", "\x7fELF\x02\x01\0\0", "unsupported_format", /binary file/],
    ["gzip in gzip", gzipSync(gzipSync(text)), "unsupported_format", /gzip twice/],
    ["damaged gzip", gzipSync(text).fill(0xff, 10, 20), "unsupported_format", /gzip data is damaged/],
  ])("%s", async (_, input, reason, message) => {
    const error = await run(Buffer.from(input)).catch((thrown) => thrown)
    expect(error).toBeInstanceOf(UnreadableInput)
    expect(error).toMatchObject({ reason, message: expect.stringMatching(message) })
  })

  test("a gzip bomb", async () => {
    const bomb = Buffer.concat(Array(1000).fill(gzipSync("x".repeat(4_000_000))))
    await expect(run(bomb)).rejects.toThrow("16 MiB plus 250 times its size")
  })

  test.each([
    ["arrays", "[".repeat(1e6) + "]".repeat(1e6)],
    ["objects", `${'{"a":'.repeat(1e6)}1${"}".repeat(1e6)}`],
    ["arrays in a frame", `{"from":"two","a":${"[".repeat(1e6)}${"]".repeat(1e6)}}`],
  ])("%s nested a million deep", async (_, input) => {
    await expect(run(input)).rejects.toThrow("Line 1 has JSON nested more than 10000 deep.")
  })

  test("an unknown provider", async () => {
    await expect(run(text, { provider: "three" })).rejects.toThrow("no provider named three; use one or two")
  })

  test("an endless unrecognised input", async () => {
    async function* endless() {
      for (;;) yield "{}\n"
    }
    await expect(run(endless())).rejects.toThrow("None of the first 1000 lines")
  })
})
