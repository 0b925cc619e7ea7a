import { execFile } from "node:child_process"
import { copyFileSync, mkdirSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { expect, test } from "vitest"
import { setUp, VERSIONS } from "./harness.ts"
import { readSaved } from "./spend.ts"

const NAMES = ["heir", "grandheir", "plain"]

const forking = (version: "v1" | "v2") =>
  setUp(version, {
    root: [
      { text: "Hello." },
      { spawn: ["heir"], fork: true },
      { wait: ["heir"] },
      { spawn: ["plain"] },
      { wait: ["plain"] },
      { followUp: "plain" },
      { wait: ["plain"] },
    ],
    heir: [{ spawn: ["grandheir"], fork: true, after: 500 }, { wait: ["grandheir"] }],
    grandheir: [{ shell: "echo deep" }, { text: "Deep.", after: 500 }],
    plain: [
      { text: "First.", after: 500 },
      { text: "Second.", after: 500 },
    ],
  })

test.each(VERSIONS)("a session of Codex %s reads the same after migrate-rollouts", async (version) => {
  const { spawn, options, model, child, exactUsage } = await forking(version)
  const client = await spawn()
  const thread = await client.start({ params: { historyMode: "legacy" } })
  for (const prompt of ["Hello.", "Delegate."]) await thread.send(prompt).then(thread.settled)
  await client.close()
  // With legacy history, a fork's total on the wire begins with its parent's.
  for (const name of NAMES) expect(child(name)?.usage).toMatchObject(model.usageOf(name))

  const sessions = join(options.env.CODEX_HOME ?? "", "sessions")
  const files = readdirSync(sessions, { recursive: true, encoding: "utf8" })
  const fileOf = (name: string) =>
    join(
      sessions,
      files.find((file) => file.includes(model.threadIdOf(name)!))!,
    )
  async function read(stage: string) {
    const alone = join(options.cwd, stage)
    mkdirSync(alone)
    copyFileSync(fileOf("root"), join(alone, "root.jsonl"))
    const { rollcall, items, diagnostics } = await readSaved(options)
    const fromRoot = (await readSaved(options, alone)).rollcall.list()
    // Migration numbers the messages anew.
    const said = items.map((item) => (item.kind === "text" ? item.text : item.id))
    return { rollcall, records: rollcall.list(), said, diagnostics, fromRoot }
  }

  const { rollcall: _, ...before } = await read("before")
  await promisify(execFile)(options.bin, ["migrate-rollouts", "--apply"], { env: options.env })
  const rows = readFileSync(fileOf("grandheir"), "utf8").trim().split("\n")
  expect(JSON.parse(rows[0]!).payload.subagent_history_start_ordinal).toBe(rows.length)
  const { rollcall, ...after } = await read("after")

  expect(after).toEqual(before)
  expect(after.diagnostics).toEqual([])
  expect(NAMES.map((name) => rollcall.get(model.threadIdOf(name)!))).toMatchObject([
    { status: "completed", run: 1, result: "heir is done.", usage: exactUsage("heir") },
    { status: "completed", parentId: model.threadIdOf("heir"), toolCalls: 1, usage: exactUsage("grandheir") },
    { status: "completed", run: 2, result: "Second.", usage: exactUsage("plain") },
  ])
  expect(after.fromRoot).toMatchObject([
    { id: model.threadIdOf("heir"), status: "completed", result: "heir is done." },
    { id: model.threadIdOf("plain"), status: "completed", run: 2, result: "Second." },
  ])
})

test.each(VERSIONS)("forks of Codex %s with paginated history count from zero", async (version) => {
  const { spawn, child, exactUsage } = await forking(version)
  const thread = await (await spawn()).start()
  for (const prompt of ["Hello.", "Delegate."]) await thread.send(prompt).then(thread.settled)
  for (const name of NAMES) expect(child(name)?.usage).toMatchObject(exactUsage(name))
})
