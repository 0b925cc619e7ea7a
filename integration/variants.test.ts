import { readFileSync } from "node:fs"
import { join } from "node:path"
import { gzipSync } from "node:zlib"
import { parseEntries } from "@agent-rollcall/node/internal"
import { describe, expect, test } from "vitest"
import { builtInAdapters } from "../packages/cli/src/providers.ts"
import { systemClock } from "../packages/core/src/clock.ts"
import { createRollcall } from "../packages/core/src/index.ts"
import { replay } from "@agent-rollcall/node"
import { ROOT } from "../scripts/checkout.ts"

const utf16 = (text) => Buffer.from(text, "utf16le")
const each = (change) => (lines) => lines.map(change).join("\n")
const pretty = (json) => JSON.stringify(JSON.parse(json), null, 2)
const reversed = (_, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).toReversed()) : value

const forms = {
  CRLF: (lines) => lines.join("\r\n"),
  CR: (lines) => lines.join("\r"),
  "a BOM and blank lines": (lines) => `\ufeff${lines.join("\n\n")}`,
  "UTF-16 LE": (lines) => utf16(lines.join("\r\n")),
  "UTF-16 BE": (lines) => utf16(lines.join("\n")).swap16(),
  "UTF-16 BE with a BOM": (lines) => utf16(`\ufeff${lines.join("\n")}`).swap16(),
  "gzip of UTF-16 with a BOM": (lines) => gzipSync(utf16(`\ufeff${lines.join("\r\n")}`)),
  "gzip in many members": (lines) => Buffer.concat(lines.map((line) => gzipSync(`${line}\n`))),
  "gzip cut short": (lines) => gzipSync(lines.join("\n")).subarray(0, -8),
  "an array": (lines) => `[${lines.join(",")}]`,
  "a pretty array": (lines) => pretty(`[${lines.join(",")}]`),
  "pretty objects": each(pretty),
  "one line": (lines) => lines.join(""),
  colours: each((line) => `\x1b[32m${line}\x1b[0m`),
  timestamps: each((line) => `2026-01-02T03:04:05.678Z ${line}`),
  "syslog timestamps": each((line) => `[Jan 02 03:04:05] ${line}`),
  events: each((line, id) => `: ping\nevent: message\nid: ${id}\ndata: ${line}\n`),
  "keys in another order": each((line) => JSON.stringify(JSON.parse(line, reversed))),
  "keys spaced out": each((line) => pretty(line).replaceAll("\n", " ")),
}
const noisy = each((line, at) => `${["[warn] {a}", "{ starting", "\x1b[31merror\x1b[0m: ["][at % 3]}\n${line}`)

async function read(source) {
  const rollcall = createRollcall({ clock: { ...systemClock, now: () => 0 } })
  const problems = []
  rollcall.onDiagnostic(({ code }) => problems.push(code))
  await replay(rollcall, Buffer.from(source), { adapters: await builtInAdapters() })
  return { children: rollcall.list(), problems }
}

const entries = (source) => parseEntries(Buffer.from(source)).map((entry) => ({ ...entry, line: 0 }))

describe.each([
  "codex/v1-nested.jsonl",
  "claude/nested.jsonl",
  "acp/v2-nested.jsonl",
  "opencode/abort-while-child-hangs.jsonl",
  "recorded/claude.jsonl",
])("%s", async (name) => {
  const text = readFileSync(join(ROOT, "recordings", name), "utf8")
  const lines = text.trim().split("\n")
  const clean = await read(text)

  test.each(Object.entries(forms))("%s", async (_, save) => {
    expect(await read(save(lines))).toEqual(clean)
    expect(entries(save(lines))).toEqual(entries(text))
  })

  test("stderr mixed in", async () => {
    const { children, problems } = await read(noisy(lines))
    expect(children).not.toEqual([])
    expect(children).toEqual(clean.children)
    expect(problems.filter((code) => code === "invalid_json")).toHaveLength(lines.length)
  })
})
