import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { openReader } from "@agent-rollcall/store-sql"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { databases } from "../packages/store-sql/test/databases.ts"
import { read, rollcall, ROOT, start } from "../packages/cli/test/support.ts"
import { sampleOf } from "../checks/long.ts"

const RESUMED = "recordings/opencode/child-resumed.jsonl"
const SESSION = join(ROOT, "recordings/saved/codex/v2-nested")
const PATIENCE = { timeout: 60_000, interval: 100 }

describe.each(databases)("$name", { timeout: 180_000 }, ({ fresh }) => {
  function setUp() {
    const { db, tablePrefix } = fresh()
    const env = { ROLLCALL_TABLE_PREFIX: tablePrefix }
    const folder = mkdtempSync(join(tmpdir(), "rollcall-again-"))
    onTestFinished(() => rmSync(folder, { recursive: true }))
    async function output(args, input = "") {
      const { code, stdout, stderr } = await rollcall([...args, "--db", db], { env, input })
      expect({ code, stderr }).toEqual({ code: 0, stderr: "" })
      return stdout
    }
    function begin(...args) {
      const child = start([...args, "--db", db], env)
      const closed = once(child, "close")
      const end = (signal) => (child.kill(signal), closed)
      onTestFinished(async () => void (await end("SIGKILL")))
      return { child, end }
    }
    async function view() {
      const reader = await openReader({ db, tablePrefix })
      return reader.view().finally(reader.close)
    }
    return { folder, output, begin, view }
  }

  test("a folder, stdin, a named pipe and serve add nothing to what was replayed, and print the same", async () => {
    const { folder, output, begin, view } = setUp()
    const tree = await output(["replay", RESUMED])
    const first = await view()
    cpSync(join(ROOT, RESUMED), join(folder, "copy.jsonl"))
    expect(await output(["replay", folder])).toBe(tree)
    expect(await output(["replay", "-"], read(RESUMED))).toBe(tree)
    const pipe = join(folder, "pipe")
    execFileSync("mkfifo", [pipe])
    expect((await Promise.all([output(["replay", pipe]), writeFile(pipe, read(RESUMED))]))[0]).toBe(tree)
    const { child, end } = begin("serve", folder)
    await once(child.stdout, "data")
    await end("SIGINT")
    expect(await view()).toEqual(first)
  })

  test("--keep-open twice leaves a child open", async () => {
    const { output, view } = setUp()
    const args = ["replay", "recordings/claude/sigkill-background.jsonl", "--keep-open", "--json"]
    const [printed, first] = [await output(args), await view()]
    expect(first.subagents).toMatchObject([{ status: "running" }])
    expect([await output(args), await view()]).toEqual([printed, first])
  })

  const ENDINGS = [
    ["replay", "SIGINT"],
    ["serve", "SIGTERM"],
    ["replay", "SIGKILL"],
  ]
  test.each(sampleOf(ENDINGS, 3))(
    "%s --follow carries on after %s, with a child that ended meanwhile and one that works",
    async (command, signal) => {
      const { folder, output, begin, view } = setUp()
      const [root, alpha, deep] = readdirSync(SESSION, { recursive: true, encoding: "utf8" })
        .filter((name) => name.endsWith(".jsonl"))
        .toSorted()
      const write = (name, lines = Infinity) => {
        const rows = readFileSync(join(SESSION, name), "utf8").split(/(?<=\n)/)
        writeFileSync(join(folder, name.replace(/.*\//, "")), rows.slice(0, lines).join(""))
      }
      const reaches = (...statuses) =>
        vi.waitFor(async () => expect((await view()).subagents.map(({ status }) => status)).toEqual(statuses), PATIENCE)

      for (const [name, lines] of [
        [root, 18],
        [alpha, 18],
        [deep, 13],
      ] as const)
        write(name, lines)
      const first = begin(command, folder, "--follow")
      await reaches("running", "running")
      await first.end(signal)
      expect(await output(["recover"])).toMatch(/^Nothing to close/)

      write(deep)
      const second = begin(command, folder, "--follow")
      await reaches("running", "completed")
      for (const name of [alpha, root]) write(name)
      await reaches("completed", "completed")
      await second.end("SIGINT")

      const log = (await output(["show", "--events"]))
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line))
      expect(log.filter(({ type }) => type === "ended").map(({ subagent }) => subagent.cause)).toEqual([
        "reported",
        "reported",
      ])
      expect((await view()).subagents).toEqual(
        JSON.parse((await rollcall(["replay", SESSION, "--json"])).stdout).subagents,
      )
    },
  )
})
