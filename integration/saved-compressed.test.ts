import * as fs from "node:fs"
import { listSessions, replay } from "@agent-rollcall/node"
import { gzipSync } from "node:zlib"
import { describe, expect, test } from "vitest"
import { damagedZstd, zstd } from "../packages/node/test/transcript/zstd-frames.ts"
import {
  adapters,
  CLAUDE,
  CODEX,
  compress,
  copyHome,
  followed,
  PATIENTLY,
  read,
  rowsOf,
  watch,
  write,
} from "./support/saved-home.ts"

describe.each([CODEX, CLAUDE])("$sample", ({ sample, root, child, grandchild }) => {
  test.each([[[root]], [[child]], [[root, child, grandchild]]])("is the same with %j compressed", async (ids) => {
    const { home, fileOf } = copyHome(sample)
    const expected = await read(home)
    expect(expected.subagents).toHaveLength(2)
    for (const id of ids) compress(fileOf(id))
    const path = fileOf(root) + (ids.includes(root) ? ".zst" : "")
    expect(await read(home)).toEqual(expected)
    expect(await read(path)).toEqual(expected)
    const env = { CODEX_HOME: home, CLAUDE_CONFIG_DIR: home }
    expect(await listSessions({ adapters, env })).toMatchObject([{ id: root, path, subagents: 2 }])
  })

  test.each([
    ["the same", (text: string) => zstd(text)],
    ["older", (text: string) => zstd(text.slice(0, text.indexOf("\n", text.length / 2) + 1))],
    ["half written", (text: string) => zstd(text).subarray(0, text.length / 2)],
    ["damaged", damagedZstd],
  ])("a compressed twin that is %s changes nothing", async (_, twinOf) => {
    const { home, fileOf } = copyHome(sample)
    const expected = await read(home)
    for (const path of [root, child].map(fileOf)) write(`${path}.zst`, twinOf(fs.readFileSync(path, "utf8")))
    expect(await read(home)).toEqual(expected)
    expect(await read(fileOf(root))).toEqual(expected)
  })

  test("a file that is compressed between the search and its turn is still read", async () => {
    const { home, fileOf } = copyHome(sample)
    const expected = await read(home)
    const onFile = () => void (fs.existsSync(fileOf(root)) && compress(fileOf(root)))
    expect(await read(home, { onFile })).toEqual(expected)
  })

  test("a child's gzip file that is cut short in its header is a problem", async () => {
    const { home, fileOf } = copyHome(sample)
    const path = `${fileOf(child)}.gz`
    fs.writeFileSync(path, gzipSync(fs.readFileSync(fileOf(child))).subarray(0, 8))
    fs.rmSync(fileOf(child))
    expect((await read(home)).problems).toEqual([{ path, message: expect.stringContaining("cut short") }])
  })

  test("a child whose file is cut short after its last row is not complete", async () => {
    const { fileOf } = copyHome(sample)
    const path = compress(fileOf(child))
    fs.truncateSync(path, fs.statSync(path).size - 3)
    const { subagents, problems } = await read(fileOf(root))
    expect(problems).toEqual([{ path, message: expect.stringContaining("cut short") }])
    expect(subagents).toMatchObject([
      { status: "completed", usage: { complete: false } },
      { usage: { complete: true } },
    ])
  })

  test("a stream may be compressed", async () => {
    const { rollcall } = watch()
    await replay(rollcall, fs.createReadStream(compress(copyHome(sample).fileOf(grandchild))), { adapters })
    expect(rollcall.get(grandchild)).toMatchObject({ status: "completed", usage: { complete: true } })
  })
})

test.each(["codex/v2-followup", "claude/send-message-resume"])(
  "%s is followed while it is compressed, unpacked and added to",
  { timeout: 60_000 },
  async (sample) => {
    const { home, fileOf } = copyHome(sample)
    const expected = await read(home)
    const [{ id = "", rootId = "", usage } = {}] = expected.subagents
    const [root, child] = [fileOf(rootId), fileOf(id)]
    const rows = rowsOf(child)
    const firstRun = rows.findIndex((row) => /"task_complete"|"stop_reason":"end_turn"/.test(row)) + 1
    write(child, rows.slice(0, firstRun - 1).join(""))
    const rootRows = rowsOf(root)
    write(
      root,
      rootRows
        .slice(
          0,
          rootRows.findIndex((row) => row.includes(id)),
        )
        .join(""),
    )

    const { rollcall, diagnostics, items, stop } = followed(root)
    await expect.poll(() => rollcall.get(id)?.status, PATIENTLY).toBe("running")
    fs.appendFileSync(child, rows[firstRun - 1] ?? "")
    const packed = [root, child].map(compress)
    await expect.poll(() => rollcall.get(id), PATIENTLY).toMatchObject({ status: "completed", run: 1 })
    fs.renameSync(write(`${child}.tmp`, rows.join("")), child)
    fs.rmSync(packed[1] ?? "")
    await expect.poll(() => rollcall.get(id), PATIENTLY).toMatchObject({ status: "completed", run: 2, usage })
    expect(await stop()).toMatchObject({ files: 2, problems: [] })
    expect({ diagnostics, items }).toEqual({ diagnostics: [], items: expected.items })
  },
)
