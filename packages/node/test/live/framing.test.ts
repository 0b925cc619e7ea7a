import { describe, expect, it } from "vitest"
import { framerOf, splitEitherWay } from "../../src/live/framing.ts"

const { wrap, split } = framerOf("content-length")

function reader(maxBytes = 100) {
  const got = []
  const handlers = {
    onMessage: (text, number) => got.push(`${number} ${text}`),
    onProblem: (code, message, number) => got.push(`${number} ${code}: ${message}`),
  }
  return { got, ...split(maxBytes, handlers, (text) => text.replace("Hunter", "[masked]")) }
}

/** What the input gives, which must be the same in chunks of any size. */
function read(input: string) {
  const bytes = Buffer.from(input)
  const inChunksOf = (size) => {
    const { got, write, end } = reader()
    for (let at = 0; at < bytes.length; at += size) write(bytes.subarray(at, at + size))
    end()
    return got
  }
  const whole = inChunksOf(bytes.length)
  for (let size = 1; size < Math.min(bytes.length, 120); size++) expect(inChunksOf(size)).toEqual(whole)
  return whole
}

const NEXT = wrap('{"next":1}')

describe("Content-Length framing", () => {
  it("counts bytes", () => {
    expect(wrap('"é🙂"')).toBe('Content-Length: 8\r\n\r\n"é🙂"')
    expect(read(wrap('"é🙂"') + wrap("{\n\n}") + wrap("") + NEXT)).toEqual(['1 "é🙂"', "2 {\n\n}", '4 {"next":1}'])
  })

  it("takes other headers, any case, bare line feeds, and a line end after a body", () => {
    const type = "Content-Type: application/vscode-jsonrpc; charset=utf-8\r\n"
    const input = `${type}content-length:2\r\nX-Content-Length: 9\r\n\r\n{}\r\nCONTENT-LENGTH: 2\n\n[]\n`
    expect(read(input)).toEqual(["1 {}", "2 []"])
  })

  it("takes a message of exactly the limit, and refuses a longer one before its body comes", () => {
    expect(read(wrap("x".repeat(100)))).toEqual([`1 ${"x".repeat(100)}`])
    const { got, write } = reader()
    write(Buffer.from("Content-Length: 101\r\n"))
    expect(got).toEqual(["1 line_too_long: This message of 101 bytes is over the limit of 100, and is skipped."])
  })

  it.each([
    ["a long message", wrap(JSON.stringify({ text: `${"x".repeat(3000)}${NEXT}` })), /^1 line_too_long/],
    ["a length that is a lie", "Content-Length: 99999999999999999999\r\n\r\n{}", /^1 line_too_long/],
    ["a length that is no number", "Content-Length: ten\r\n\r\n{}", /^1 invalid_frame: .* not a whole number/],
    ["a negative length", "Content-Length: -2\r\n\r\n{}", /^1 invalid_frame: .* not a whole number/],
    ["no length", "Content-Type: text/plain\r\n\r\n{}", /^1 invalid_frame: .* no Content-Length header/],
    ["a banner", "Welcome back Hunter\n", /^1 invalid_frame: .* was expected, not "Welcome back \[masked\]"/],
    ["JSON in lines", '{"a":1}\n{"a":2}\n', /^1 invalid_frame: A Content-Length header was expected/],
    ["a header with no end", `X-Long: ${"x".repeat(5000)}`, /^1 invalid_frame: A Content-Length header was expected/],
  ])("tells once of %s, and reads on", (_, bad, problem) => {
    expect(read(bad + NEXT)).toEqual([expect.stringMatching(problem), '2 {"next":1}'])
  })

  it("reads on after a length that counted characters", () => {
    expect(read(`Content-Length: 3\r\n\r\n"é"${NEXT}`)).toEqual([
      '1 "é',
      expect.stringContaining("2 invalid_frame"),
      '3 {"next":1}',
    ])
  })

  it("tells of output that was cut off", () => {
    expect(read(NEXT.slice(0, -3))).toEqual(["1 invalid_frame: The output ended 3 bytes before this message did."])
    expect(read("Content-Length: 1")).toEqual(["1 invalid_frame: The output ended in this message's headers."])
  })
})

it("names the framings that there are", () => {
  expect(() => framerOf("lsp")).toThrow('framing must be "lines" or "content-length", not "lsp".')
})

describe("with the framing untold", () => {
  const framed = wrap('{"a":"é"}') + NEXT
  it.each([
    ["headers", framed, ['{"a":"é"}', '{"next":1}'], wrap("x")],
    [
      "a banner and headers",
      `Starting, with no Content-Length: 3\n\n${NEXT}`,
      ["Starting, with no Content-Length: 3", '{"next":1}'],
      wrap("x"),
    ],
    ["lines", 'Hi\n{"a":1}\nContent-Length: 2\n{}', ["Hi", '{"a":1}', "Content-Length: 2", "{}"], "x\n"],
    ["too little to tell", "Content", ["Content"], "x\n"],
  ])("%s", (_, input, expected, answer) => {
    const bytes = Buffer.from(input)
    for (let size = 1; size <= bytes.length; size++) {
      const got = []
      const messages = splitEitherWay(100, { onMessage: (text) => got.push(text), onProblem: (code) => got.push(code) })
      for (let at = 0; at < bytes.length; at += size) messages.write(bytes.subarray(at, at + size))
      messages.end()
      expect([got, messages.wrap("x")]).toEqual([expected, answer])
    }
  })
})
