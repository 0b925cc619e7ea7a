import * as fc from "effect/FastCheck"
import { expect, test } from "vitest"
import { splitLines } from "../../src/transcript/lines.ts"

function recorder(maxBytes = 1000) {
  const seen = []
  const splitter = splitLines(maxBytes, {
    onLine: (text, line) => seen.push([line, text]),
    onTooLong: (line) => seen.push([line, null]),
  })
  return { seen, ...splitter }
}

function split(chunks, maxBytes?) {
  const { seen, write, end } = recorder(maxBytes)
  for (const chunk of chunks) write(chunk)
  end()
  return seen
}

test("drops BOMs, line ends and blank lines, and keeps the numbers", () => {
  expect(split(["\ufeffa\r\n\r\n \t\n\ufeffb\n\ufeff\nc"])).toEqual([
    [1, "a"],
    [4, "b"],
    [6, "c"],
  ])
})

test("only LF ends a line", () => {
  expect(split(["a\u2028b\rc\u0085d\n"])).toEqual([[1, "a\u2028b\rc\u0085d"]])
})

test("reports a long line before it ends, once, and reads on", () => {
  const { seen, write } = recorder(4)
  write("123456")
  expect(seen).toEqual([[1, null]])
  write("7890")
  write("12\nok\n")
  expect(seen).toEqual([
    [1, null],
    [2, "ok"],
  ])
})

test("the caller may reuse its buffer", () => {
  const { seen, write } = recorder()
  const buffer = new Uint8Array([97, 98])
  write(buffer)
  buffer.set([99, 10])
  write(buffer)
  expect(seen).toEqual([[1, "abc"]])
})

test("where bytes or text are cut changes nothing, and the limit counts bytes without the line end", () => {
  const line = fc.array(fc.constantFrom("a", "é", "語", "😀"), { maxLength: 5 }).map((parts) => parts.join(""))
  const property = fc.property(
    fc.array(line),
    fc.constantFrom("\n", "\r\n"),
    fc.integer({ min: 1, max: 9 }),
    (lines, lineEnd, size) => {
      const expected = lines.flatMap((text, index) =>
        text === "" ? [] : [[index + 1, Buffer.byteLength(text) > 8 ? null : text]],
      )
      for (const whole of [lines.join(lineEnd), new TextEncoder().encode(lines.join(lineEnd))]) {
        const length = Math.ceil(whole.length / size)
        const chunks = Array.from({ length }, (_, index) => whole.slice(index * size, (index + 1) * size))
        expect(split(chunks, 8)).toEqual(expected)
      }
    },
  )
  fc.assert(property, { seed: 1, numRuns: 300 })
})
