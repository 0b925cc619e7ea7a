import { expect, test } from "vitest"
import { parseObject, splitFrames } from "../../src/transcript/frames.ts"

/** Each frame as "line:n", whole and byte by byte. */
function split(text, maxBytes = 1000) {
  const bytes = Buffer.from(text)
  const [whole, cut] = [[bytes], [...bytes].map((byte) => Uint8Array.of(byte))].map((chunks) => {
    const seen = []
    const splitter = splitFrames(maxBytes, {
      onLine: (frame, line) => seen.push(`${line}:${parseObject(frame)?.n ?? "bad"}`),
      onTooLong: (line) => seen.push(`${line}:long`),
    })
    chunks.forEach(splitter.write)
    splitter.end()
    return seen.join(" ")
  })
  expect(cut).toBe(whole)
  return whole
}

const frame = (n) => ({ n, list: [{ n: 'inner } {"\\' }, 1, [2]] })
const [a, b, c] = ["a", "é", "c"].map((n) => JSON.stringify(frame(n)))
const pretty = (n) => JSON.stringify(frame(n), null, 2)

test.each([
  ["mixed line ends", `${a}\r\n\r${b}\r${c}`, "1:a 3:é 4:c"],
  ["several on a line", `${a}${b} ${c}`, "1:a 1:é 1:c"],
  ["an array", `[\n${a},\n${b}\n]`, "2:a 3:é"],
  ["pretty objects", `${pretty("a")}\n${pretty("b")}`, "1:a 13:b"],
  ["no indentation", `${pretty("a")}\n${pretty("b")}`.replace(/^ +/gm, ""), "1:a 13:b"],
  ["stderr inside a pretty object", pretty("a").replace("[\n", "[\n[warn] {oops}\n"), "4:bad 1:a"],
  ["a message that quotes a frame", `12:00 could not send ${a}\n${b}`, "1:bad 2:é"],
  ["events", `: hi\nevent: x\nid: 1\ndata: ${a}\n\ndata:${b}`, "4:a 6:é"],
  ["a torn pretty object", `${pretty("a").replace('"a",', '"a')}\n${b}`, "1:bad 13:é"],
])("%s", (_, text, expected) => expect(split(text)).toBe(expected))

test.each(["", "data: ", "[1700000000] "])("a line torn anywhere loses only itself, after %j", (prefix) => {
  for (let cut = 1; cut < a.length; cut++) {
    const lines = [b, a.slice(0, cut), c, b].map((line) => prefix + line)
    expect(split(lines.join("\n"))).toBe("1:é 2:bad 3:c 4:é")
  }
})

test("the limit is on each frame of an array or of pretty JSON", () => {
  const long = JSON.stringify({ n: "x".repeat(100) })
  expect(split(`banner\n[${a},${long},${b},${c.slice(0, 9)}\n${c}`, 80)).toBe("1:bad 2:a 2:long 2:é 2:bad 3:c")
  expect(split(`${pretty("a")}\n{"n":"b"}`, 30)).toBe("1:long 13:b")
})
