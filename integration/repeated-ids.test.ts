// Some model servers give the same call ids in every session. The children that are named after them must stay apart.

import { execFileSync } from "node:child_process"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createRollcall } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { expect, onTestFinished, test } from "vitest"
import { isLong } from "../checks/long.ts"
import { builtIn as adapters } from "./support/adapters.ts"

function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}

const command = (...args) => execFileSync(process.execPath, ["dist/bin/rollcall.js", ...args], { stdio: "pipe" })
const spent = (...args) =>
  JSON.parse(command(...args, "--json"))
    .subagents.map(({ id, usage }) => [id, usage])
    .sort()

async function read(...paths) {
  const rollcall = createRollcall()
  for (const path of paths) await replayPath(rollcall, path, { adapters })
  const rows = rollcall.list().map(async ({ id, rootId, parentId, name, status, run, usage, result }) => {
    const { items, complete } = await rollcall.transcript(id)
    const parent = parentId && rollcall.get(parentId).name
    return { rootId, parent, name, status, run, usage, result, items: items.length, complete }
  })
  return Promise.all(rows)
}

test.each([
  ["saved/qwen/cancel", "saved/qwen/nested"],
  ["pi/nested.jsonl", "pi/nested-cancel.jsonl"],
  ["acp/qwen-nested.jsonl", "acp/qwen-cancel.jsonl"],
])("%s and %s give together what each gives alone", async (...names) => {
  const [first, second] = names.map((name) => `recordings/${name}`)
  const alone = [...(await read(first)), ...(await read(second))]
  const rollcall = createRollcall()
  for (const path of [first, second]) await replayPath(rollcall, path, { adapters })
  expect(rollcall.list().some(({ id, rootId }) => id.startsWith(`${rootId}:`))).toBe(true)
  expect(await read(first, second)).toEqual(alone)
})

test("a grandchild of Pi's whose call has its parent's id is a child of its own", async () => {
  const file = join(temporaryFolder(), "same.jsonl")
  writeFileSync(file, readFileSync("recordings/pi/nested.jsonl", "utf8").replaceAll("call_deep", "call_a"))
  const rollcall = createRollcall()
  await replayPath(rollcall, file, { adapters })
  expect(rollcall.list()).toMatchObject([
    { id: "call_a", result: "Report from a." },
    { id: "call_a:call_a", parentId: "call_a", result: "Report from deep." },
  ])
})

test.runIf(isLong)("a store counts each of Qwen's children once, in whatever company its session is read again", () => {
  const db = join(temporaryFolder(), "store.db")
  const [first, second] = ["cancel", "nested"].map((name) => `recordings/saved/qwen/${name}`)
  for (const paths of [[first], [second], [first, second]]) command("replay", ...paths, "--db", db)
  expect(spent("show", "--db", db)).toEqual(spent("replay", first, second))
})

test("a session that was read over ACP is not counted again from its saved files", async () => {
  const home = "recordings/saved/qwen/nested"
  const [[{ rootId: savedId }], [{ rootId: liveId }]] = [
    await read(home),
    await read("recordings/acp/qwen-nested.jsonl"),
  ]
  const folder = temporaryFolder()
  const [live, db] = [join(folder, "live.jsonl"), join(folder, "store.db")]
  writeFileSync(live, readFileSync("recordings/acp/qwen-nested.jsonl", "utf8").replaceAll(liveId, savedId))
  expect(await read(live, home)).toEqual(await read(live))

  command("replay", live, "--db", db)
  expect(() => command("replay", home, "--db", db)).toThrow("already read over ACP")
  expect(spent("show", "--db", db)).toEqual(spent("replay", live))
})
