import { gzipSync } from "node:zlib"
import { expect, test } from "vitest"
import { createRollcall } from "@agent-rollcall/core"
import { replay } from "../../src/index.ts"
import { unzstd } from "../../src/transcript/zstd.ts"
import { damagedZstd, zstd, zstdBomb } from "./zstd-frames.ts"

const adapter = {
  name: "plain",
  detect: (frame) => "signals" in frame,
  open: () => ({ translate: ({ signals }) => ({ threadId: null, signals }) }),
}
const lines = [
  [{ type: "root", id: "root" }],
  [{ type: "register", id: "a", parentId: "root", prompt: "é".repeat(5000) }],
  [{ type: "report", id: "a", status: "completed", result: "Done." }],
].map((signals) => `${JSON.stringify({ signals })}\n`)
const text = lines.join("")
const SKIPPED_FRAME = Buffer.from("502a4d1802000000abcd", "hex")

async function run(source, rollcall = createRollcall()) {
  await replay(rollcall, source, { adapters: [adapter] })
  return rollcall.list()
}

/** It fills one buffer again and again, as a file's reader does. */
async function* inPieces(bytes: Buffer, size: number) {
  const buffer = Buffer.alloc(size)
  for (let start = 0; start < bytes.length; start += size) yield buffer.subarray(0, bytes.copy(buffer, 0, start))
}

test.each([
  ["one frame", zstd(text)],
  ["a frame for each line", Buffer.concat(lines.map(zstd))],
  ["frames to be skipped", Buffer.concat([...Array(1000).fill(SKIPPED_FRAME), zstd(text), SKIPPED_FRAME])],
  ["empty frames", Buffer.concat([...Array(1000).fill(zstd("")), zstd(text)])],
  ["UTF-16", zstd(Buffer.from(`\ufeff${text}`, "utf16le"))],
])("zstd with %s is read, however it is cut", async (_, bytes) => {
  const expected = await run(text)
  expect(expected).toMatchObject([{ id: "a", result: "Done." }])
  const sources = [bytes, inPieces(bytes, 1), inPieces(bytes, 3000)]
  for (const records of await Promise.all(sources.map((source) => run(source)))) expect(records).toEqual(expected)
})

test.each([
  ["damage", damagedZstd(), /zstd data is damaged/],
  ["junk after its end", Buffer.concat([zstd(text), Buffer.from("and some more")]), /zstd data is damaged/],
  ["only its first bytes", zstd(text).subarray(0, 4), /zstd data is cut short/],
  ["a bomb", zstdBomb(100_000), /zstd data grows past the limit/],
  ["zstd in it", zstd(zstd(text)), /zstd twice/],
  ["gzip in it", zstd(gzipSync(text)), /gzip and then zstd/],
])("zstd with %s is refused", async (_, bytes, message) => {
  await expect(run(bytes)).rejects.toMatchObject({
    reason: "unsupported_format",
    message: expect.stringMatching(message),
  })
  expect(await run(zstd(text))).toHaveLength(1)
})

test("zstd that is cut short gives what it has, and says so", async () => {
  const rollcall = createRollcall()
  await expect(run(zstd(text).subarray(0, -20), rollcall)).rejects.toThrow("cut short")
  expect(rollcall.list()).toMatchObject([{ id: "a", status: "unknown" }])
})

test("a reader that leaves early leaves no memory behind", async () => {
  const bytes = zstd(text)
  // The decoder has 2 GiB, and a stream takes over 2 MiB.
  for (let count = 0; count < 1500; count++) {
    const stream = unzstd(inPieces(bytes, 4096))
    expect((await stream.next()).value?.[0]).toBe("{".charCodeAt(0))
    await stream.return(undefined)
  }
})
