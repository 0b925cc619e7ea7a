import { readdirSync } from "node:fs"
import { join } from "node:path"
import { codex } from "@agent-rollcall/codex-adapter"
import type { Item, Rollcall } from "@agent-rollcall/core"
import { replayPath } from "@agent-rollcall/node"
import { expect, test } from "vitest"
import { latch, setUp, VERSIONS } from "./harness.ts"

function itemsOf(rollcall: Rollcall) {
  const items: Record<string, Array<Item>> = {}
  rollcall.onItem(({ subagentId, item }) => (items[subagentId] ??= []).push(item))
  return items
}

const recordsOf = (rollcall: Rollcall) =>
  Object.fromEntries(
    rollcall
      .list()
      .map(({ id, rootId, parentId, status, run, result, error, usage, name, nickname, model, ...more }) => {
        const { prompt, spawnCallId } = more
        return [id, { rootId, parentId, status, run, result, error, usage, name, nickname, model, prompt, spawnCallId }]
      }),
  )

test.each(VERSIONS)("what Codex %s saved agrees with what was shown live", async (version) => {
  const sent = latch()
  const { spawn, rollcall, watch, options, child, exactUsage } = await setUp(version, {
    root: [{ spawn: ["nester", "failer"] }, { text: "Sent." }, { followUp: "nester" }, { wait: ["nester"] }],
    nester: [{ spawn: ["leaf"], ...sent }, { wait: ["leaf"] }, { text: "First." }, { text: "Second.", after: 200 }],
    leaf: [{ shell: "echo 'a leaf'; exit 3" }, { shell: "echo plain" }, { text: "A leaf.", after: 200 }],
    failer: [{ http: 400, after: sent.after }],
  })
  const liveItems = itemsOf(rollcall)
  const client = await spawn()
  const thread = await client.start()
  for (const prompt of ["Delegate.", "Again."]) await thread.send(prompt).then(sent.open).then(thread.settled)
  await client.close()
  expect(rollcall.list()).toHaveLength(3)
  expect(child("nester")).toMatchObject({ run: 2, usage: exactUsage("nester") })

  const home = options.env.CODEX_HOME ?? ""
  const saved = watch()
  const savedItems = itemsOf(saved.rollcall)
  await replayPath(saved.rollcall, home, { adapters: [codex] })
  expect(recordsOf(saved.rollcall)).toEqual(recordsOf(rollcall))
  expect(savedItems).toEqual(liveItems)
  expect(saved.diagnostics).toEqual([])

  const files = readdirSync(join(home, "sessions"), { recursive: true, encoding: "utf8" })
  const rootFile = join(home, "sessions", files.find((file) => file.includes(thread.id)) ?? "missing")
  const fromRoot = watch()
  await replayPath(fromRoot.rollcall, rootFile, { adapters: [codex] })
  expect(recordsOf(fromRoot.rollcall)).toEqual(recordsOf(rollcall))
})
